"""The SQL of requests: accept, read, cancel and ship."""

from collections.abc import Collection, Mapping, Sequence

import orjson

from shop.order.v1 import events_pb2
from shop.order.v1.order_pb2 import Order
from shop_chassis.database import Database
from shop_chassis.events.outbox import Outbox
from shop_order.domain import Purchase, Rejection, Status
from shop_order.rows import SHOWN, show

PAGE = 20
ADOPTED_AT_ONCE = 500
# Pages are asked for as `x >= a AND (x, id) < (a, b)`, in an order that only x's index has. With
# plain `x = a` the planner may walk every order by id instead, if one value of x is very common.
LAST_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff"

Key = tuple[str, str]  # a customer, and the idempotency key that they chose


class Store:
    def __init__(self, database: Database, outbox: Outbox) -> None:
        self._database = database
        self._outbox = outbox

    async def insert(self, new: Sequence[tuple[Purchase, Rejection | None]]) -> dict[Key, Order]:
        """Returns those whose key was new."""
        table = [
            {
                "placed_by": purchase.customer_id,
                "idempotency_key": purchase.key,
                "fingerprint": rf"\x{purchase.fingerprint().hex()}",
                "traceparent": purchase.traceparent,
                "skus": list(purchase.units),
                "quantities": list(purchase.units.values()),
                "email": purchase.email,
                "address": purchase.address,
                "card": purchase.card,
                "coupon": purchase.coupon,
                "expected_total": purchase.expected_total,
                "language": purchase.language,
                "status": Status.REJECTED if rejection else Status.PENDING,
                "rejection_cause": rejection and rejection.cause,
                "rejection_message": rejection and str(rejection),
            }
            for purchase, rejection in new
        ]
        columns = ", ".join(table[0])
        rows = await self._database.write(
            "order.accept",
            f"""WITH asked AS (SELECT {columns} FROM json_populate_recordset(NULL::orders, $1)),
                claimed AS (
                    INSERT INTO order_keys SELECT placed_by, idempotency_key FROM asked
                    ORDER BY placed_by, idempotency_key ON CONFLICT DO NOTHING RETURNING *)
                INSERT INTO orders (customer_id, due_at, {columns})
                SELECT placed_by, now(), {columns}
                FROM claimed JOIN asked USING (placed_by, idempotency_key)
                ON CONFLICT DO NOTHING RETURNING {SHOWN}, idempotency_key""",
            orjson.dumps(table).decode(),
        )
        return {(row["customer_id"], row["idempotency_key"]): show(row) for row in rows}

    async def fence(self, key: Key) -> None:
        """Claim the key. It waits for an insert that holds it, so `by_key` is then final."""
        sql = "INSERT INTO order_keys VALUES ($1, $2) ON CONFLICT DO NOTHING"
        await self._database.write("order.fence", sql, *key)

    async def by_key(self, keys: Collection[Key]) -> Mapping[Key, tuple[Order, bytes]]:
        """Each order with the fingerprint of the request that made it."""
        rows = await self._database.read(
            "order.by_key",
            f"""SELECT {SHOWN}, placed_by::text, idempotency_key, fingerprint FROM orders
                JOIN unnest($1::uuid[], $2::text[]) AS asked (placed_by, idempotency_key)
                USING (placed_by, idempotency_key)""",
            *zip(*keys, strict=True),
        )
        return {(r["placed_by"], r["idempotency_key"]): (show(r), r["fingerprint"]) for r in rows}

    async def count_pending(self) -> int:
        sql = "SELECT count(*) FROM orders WHERE status = 'pending'"
        return int((await self._database.read("order.count", sql))[0]["count"])

    async def by_id(self, ids: Collection[str]) -> dict[str, Order]:
        sql = f"SELECT {SHOWN} FROM orders WHERE id = ANY($1::uuid[])"
        return {row["id"]: show(row) for row in await self._database.read("order.by_id", sql, ids)}

    async def histories(self, customers: list[str], before: list[str]) -> list[list[Order]]:
        """For each customer, a page of orders and one more if there is another page."""
        rows = await self._database.read(
            "order.history",
            f"""SELECT page.*, asked.place
                FROM unnest($1::uuid[], $2::uuid[]) WITH ORDINALITY AS asked (who, before, place),
                LATERAL (SELECT {SHOWN} FROM orders
                         WHERE customer_id >= who AND (customer_id, id) < (who, before)
                         ORDER BY orders.customer_id DESC, orders.id DESC
                         LIMIT {PAGE + 1}) AS page""",
            customers,
            [cursor or LAST_ID for cursor in before],
        )
        pages: list[list[Order]] = [[] for _ in customers]
        for row in rows:
            pages[row["place"] - 1].append(show(row))
        return pages

    async def newest(self, status: str, before: str) -> list[Order]:
        of_any = "id < $1 AND $2 = '' ORDER BY"
        of_one = "status >= $2 AND (status, id) < ($2, $1) ORDER BY orders.status DESC,"
        rows = await self._database.read(
            "order.newest",
            f"""SELECT {SHOWN} FROM orders
                WHERE {of_one if status else of_any} orders.id DESC LIMIT {PAGE + 1}""",
            before or LAST_ID,
            status,
        )
        return [show(row) for row in rows]

    async def leave_paid(self, order_id: str, status: Status) -> Order | None:
        """Ship or cancel. When the two race, the row's lock lets exactly one find it paid."""
        step = "order.shipped" if status is Status.SHIPPED else "order.cancelled"
        async with self._outbox.transaction(step) as (connection, events):
            row = await connection.fetchrow(
                f"""UPDATE orders
                    SET status = $2, due_at = CASE WHEN $2 = 'cancelled' THEN now() END,
                        cancelled_at = CASE WHEN $2 = 'cancelled' THEN now() END
                    WHERE id = $1 AND status = 'paid' RETURNING {SHOWN}""",
                order_id,
                status.value,
            )
            if row and status is Status.SHIPPED:
                events.add(events_pb2.OrderShipped(order=show(row)))
        return show(row) if row else None

    async def adopt(self, guest_id: str, customer_id: str) -> bool:
        """Hand over some of the guest's orders. Returns whether more may be left."""
        async with self._outbox.transaction("order.adopt") as (connection, events):
            moved = await connection.fetch(
                f"""UPDATE orders SET customer_id = $2 WHERE id = ANY(ARRAY(
                        SELECT id FROM orders WHERE customer_id = $1
                        ORDER BY id DESC LIMIT {ADOPTED_AT_ONCE} FOR UPDATE))
                    RETURNING 1""",
                guest_id,
                customer_id,
            )
            if moved:
                events.add(events_pb2.GuestAdopted(guest_id=guest_id, customer_id=customer_id))
        return len(moved) == ADOPTED_AT_ONCE
