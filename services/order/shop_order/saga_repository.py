"""The saga's repository: lease the orders that are due, and record each step.

A lease is a `due_at` a few seconds ahead. If its worker dies, that time passes and the order is due
again. Each lease raises `attempt`, which is the fencing token: every write names its attempt, so a
worker that was frozen past its lease changes nothing here.

The limit: such a worker can still make a remote call, so each of those must be idempotent.
"""

from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

import orjson
from asyncpg import Record

from shop.order.v1 import events_pb2, order_pb2
from shop_chassis.batching import Coalescer
from shop_chassis.database import Database
from shop_chassis.events.outbox import Outbox
from shop_order import rows
from shop_order.domain import (
    NEEDS_COMPENSATION,
    LeaseLost,
    Order,
    Progress,
    Quote,
    Rejection,
    Status,
    sources,
)

LEASE = timedelta(seconds=5)

Listener = Callable[[order_pb2.Order], None]
# Orders that reach the same step together share one statement. Each is a row of its `step` table.
Step = tuple[Order, dict[str, Any]]
_FENCE = "WHERE orders.id = step.id AND orders.attempt = step.attempt"


class SagaRepository:
    def __init__(self, database: Database, outbox: Outbox, on_decided: list[Listener]) -> None:
        self._database = database
        self._outbox = outbox
        self._on_decided = on_decided
        self._quotes = Coalescer("postgres", self._write_quotes, batches=1)
        self._decisions = Coalescer("postgres", self._write_decisions, batches=1)
        self._compensations = Coalescer("postgres", self._write_compensations, batches=1)
        self._delays = Coalescer("postgres", self._write_delays, batches=1)

    async def claim(self, limit: int) -> list[Order]:
        claimed = await self._database.write(
            "order.claim",
            """UPDATE orders SET due_at = now() + $2, attempt = attempt + 1
               WHERE id = ANY(ARRAY(SELECT id FROM orders WHERE due_at <= now()
                                    ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
               RETURNING id::text, attempt, status,
                         CASE WHEN reserved THEN 'RESERVED'
                              WHEN total IS NOT NULL THEN 'QUOTED' ELSE 'ACCEPTED' END,
                         date_part('epoch', now() - placed_at), skus, quantities,
                         card, coupon, expected_total, total, traceparent""",
            limit,
            LEASE,
        )
        return [_leased(row) for row in claimed]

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
        _require_lease(await self._quotes((order, {"quote": quote})))
        order.total, order.progress = quote.total, Progress.QUOTED

    async def mark_paid(self, order: Order) -> None:
        await self._decide(order, Status.PAID)

    async def reject(self, order: Order, why: Rejection) -> None:
        await self._decide(
            order, Status.REJECTED, cause=why.cause, message=str(why), details=why.details
        )

    async def mark_compensated(self, order: Order) -> None:
        _require_lease(await self._compensations((order, {})))

    async def postpone(self, order: Order, seconds: float) -> None:
        """End the lease. RESERVED is stored only here: it just saves the next attempt a call."""
        reserved = order.progress is Progress.RESERVED
        await self._delays((order, {"seconds": seconds, "reserved": reserved}))

    async def _decide(self, order: Order, status: Status, **rejection: object) -> None:
        rules = {"sources": sources(status), "keep_lease": status in NEEDS_COMPENSATION}
        _require_lease(await self._decisions((order, {"status": status, **rules, **rejection})))
        order.status = status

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
        return _were_written(steps, written)

    async def _write_decisions(self, steps: list[Step]) -> list[bool]:
        """OrderPaid commits with the status. A rejection's event waits for its compensation."""
        async with self._outbox.transaction("order.decide") as (connection, events):
            written = await connection.fetch(
                f"""UPDATE orders SET status = step.status,
                        rejection_cause = cause, rejection_message = message,
                        rejection_details = details,
                        due_at = CASE WHEN keep_lease THEN due_at END
                    FROM json_to_recordset($1) AS step (
                        id uuid, attempt int, status text, sources text[], keep_lease boolean,
                        cause text, message text, details jsonb)
                    {_FENCE} AND orders.status = ANY(sources)
                    RETURNING {rows.COLUMNS}, traceparent, orders.attempt""",
                _as_json(steps),
            )
            decided = [rows.order(row) for row in written]
            for row, order in zip(written, decided, strict=True):
                if order.status == Status.PAID:
                    events.add(events_pb2.OrderPaid(order=order), row["traceparent"])
        for order in decided:
            for listener in self._on_decided:
                listener(order)
        return _were_written(steps, written)

    async def _write_compensations(self, steps: list[Step]) -> list[bool]:
        async with self._outbox.transaction("order.compensated") as (connection, events):
            written = await connection.fetch(
                f"""UPDATE orders SET due_at = NULL
                    FROM json_to_recordset($1) AS step (id uuid, attempt int)
                    {_FENCE} AND due_at IS NOT NULL
                    RETURNING {rows.COLUMNS}, traceparent, orders.attempt""",
                _as_json(steps),
            )
            for row in written:
                order = rows.order(row)
                kind = events_pb2.OrderRefunded if order.refunded else events_pb2.OrderRejected
                events.add(kind(order=order), row["traceparent"])
        return _were_written(steps, written)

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
        return _were_written(steps, written)


def _leased(row: Record) -> Order:
    order_id, attempt, status, progress, age, skus, quantities, *rest = row
    units = dict(zip(skus, quantities, strict=True))
    return Order(order_id, attempt, Status(status), Progress[progress], age, units, *rest)


def _as_json(steps: list[Step]) -> str:
    table = [{"id": order.id, "attempt": order.attempt, **values} for order, values in steps]
    return orjson.dumps(table).decode()


def _were_written(steps: list[Step], written: list[Record]) -> list[bool]:
    done = {(row["id"], row["attempt"]) for row in written}
    return [(order.id, order.attempt) in done for order, _ in steps]


def _require_lease(written: bool) -> None:
    if not written:
        raise LeaseLost
