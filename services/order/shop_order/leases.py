"""The SQL of workers: lease orders, and record each step.

A lease is a `due_at` a few seconds ahead. If its worker dies the time comes, and the order is due
again: that is all there is to recovery. Each lease raises `attempt`, and each write names the
attempt that it belongs to, so a worker that was frozen past its lease changes nothing.
"""

from collections.abc import Callable, Collection, Sequence
from datetime import timedelta
from typing import Any

import orjson

from shop.order.v1 import events_pb2, order_pb2
from shop_chassis.batching import Coalescer
from shop_chassis.database import Database
from shop_chassis.events.outbox import Outbox
from shop_order import rows
from shop_order.domain import LeaseLost, Order, Quote, Rejection, Status

LEASE = timedelta(seconds=5)

# A step is one order's values for the columns of a statement's `step` table.
Step = tuple[Order, dict[str, Any]]
_FENCE = "WHERE orders.id = step.id AND orders.attempt = step.attempt"


class Leases:
    def __init__(
        self, database: Database, outbox: Outbox, on_outcome: Callable[[order_pb2.Order], None]
    ) -> None:
        self._database = database
        self._outbox = outbox
        self._on_outcome = on_outcome
        self._quotes = Coalescer("postgres", self._write_quotes, batches=1)
        self._outcomes = Coalescer("postgres", self._write_outcomes, batches=1)
        self._endings = Coalescer("postgres", self._write_endings, batches=1)
        self._delays = Coalescer("postgres", self._write_delays, batches=1)

    async def claim(self, most: int) -> list[Order]:
        claimed = await self._database.write(
            "order.claim",
            """UPDATE orders SET due_at = now() + $2, attempt = attempt + 1
               WHERE id = ANY(ARRAY(SELECT id FROM orders WHERE due_at <= now()
                                    ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
               RETURNING id::text, attempt, status, date_part('epoch', now() - placed_at),
                         skus, quantities, card, coupon, expected_total, total, reserved,
                         traceparent""",
            most,
            LEASE,
        )
        return [
            Order(id_, attempt, Status(status), age, dict(zip(skus, counts, strict=True)), *rest)
            for id_, attempt, status, age, skus, counts, *rest in claimed
        ]

    async def renew(self, orders: Collection[Order]) -> None:
        await self._database.write(
            "order.renew",
            """UPDATE orders SET due_at = now() + $3 WHERE id = ANY(ARRAY(
                   SELECT id FROM orders JOIN unnest($1::uuid[], $2::int[]) AS held (id, attempt)
                   USING (id, attempt) WHERE due_at IS NOT NULL
                   FOR UPDATE OF orders SKIP LOCKED))""",
            [order.id for order in orders],
            [order.attempt for order in orders],
            LEASE,
        )

    async def store_quote(self, order: Order, quote: Quote) -> None:
        _require(await self._quotes((order, {"quote": quote})))
        order.total = quote.total

    async def mark_paid(self, order: Order) -> None:
        _require(await self._outcomes((order, {"status": Status.PAID})))
        order.status = Status.PAID

    async def reject(self, order: Order, why: Rejection) -> None:
        outcome = {"status": Status.REJECTED, "cause": why.cause, "message": str(why)}
        _require(await self._outcomes((order, outcome)))
        order.status = Status.REJECTED

    async def mark_compensated(self, order: Order) -> None:
        _require(await self._endings((order, {})))

    async def postpone(self, order: Order, seconds: float) -> None:
        await self._delays((order, {"seconds": seconds, "reserved": order.reserved}))

    async def _write_quotes(self, steps: list[Step]) -> list[bool]:
        written = await self._database.write(
            "order.store_quote",
            f"""UPDATE orders SET (unit_prices, subtotal, discount, vat, delivery, total) = (
                    SELECT * FROM json_to_record(step.quote) AS (
                        unit_prices bigint[], subtotal bigint, discount bigint,
                        vat bigint, delivery bigint, total bigint))
                FROM json_to_recordset($1) AS step (id uuid, attempt int, quote json)
                {_FENCE} AND total IS NULL RETURNING orders.id::text, orders.attempt""",
            _as_json(steps),
        )
        return _which(steps, written)

    async def _write_outcomes(self, steps: list[Step]) -> list[bool]:
        """A paid order is done. A rejected one keeps its lease, to compensate."""
        async with self._outbox.transaction("order.decide") as (connection, events):
            written = await connection.fetch(
                f"""UPDATE orders SET status = step.status,
                        rejection_cause = cause, rejection_message = message,
                        due_at = CASE WHEN step.status = 'rejected' THEN due_at END
                    FROM json_to_recordset($1)
                        AS step (id uuid, attempt int, status text, cause text, message text)
                    {_FENCE} AND orders.status = 'pending'
                    RETURNING {rows.SHOWN}, traceparent, orders.attempt""",
                _as_json(steps),
            )
            decided = [rows.show(row) for row in written]
            for row, order in zip(written, decided, strict=True):
                if order.status == Status.PAID:
                    events.add(events_pb2.OrderPaid(order=order), row["traceparent"])
        for order in decided:
            self._on_outcome(order)
        return _which(steps, written)

    async def _write_endings(self, steps: list[Step]) -> list[bool]:
        async with self._outbox.transaction("order.compensated") as (connection, events):
            written = await connection.fetch(
                f"""UPDATE orders SET due_at = NULL
                    FROM json_to_recordset($1) AS step (id uuid, attempt int)
                    {_FENCE} AND due_at IS NOT NULL
                    RETURNING {rows.SHOWN}, traceparent, orders.attempt""",
                _as_json(steps),
            )
            for row in written:
                order = rows.show(row)
                kind = events_pb2.OrderRefunded if order.refunded else events_pb2.OrderRejected
                events.add(kind(order=order), row["traceparent"])
        return _which(steps, written)

    async def _write_delays(self, steps: list[Step]) -> list[bool]:
        written = await self._database.write(
            "order.postpone",
            f"""UPDATE orders
                SET due_at = now() + seconds * interval '1 s', reserved = step.reserved
                FROM json_to_recordset($1)
                    AS step (id uuid, attempt int, seconds float, reserved boolean)
                {_FENCE} AND due_at IS NOT NULL RETURNING orders.id::text, orders.attempt""",
            _as_json(steps),
        )
        return _which(steps, written)


def _as_json(steps: list[Step]) -> str:
    table = [{"id": order.id, "attempt": order.attempt, **values} for order, values in steps]
    return orjson.dumps(table).decode()


def _which(steps: list[Step], written: Sequence[Any]) -> list[bool]:
    done = {(row["id"], row["attempt"]) for row in written}
    return [(order.id, order.attempt) in done for order, _ in steps]


def _require(written: bool) -> None:
    if not written:
        raise LeaseLost
