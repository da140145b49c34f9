"""The SQL that reads, cancels, ships and hands over orders."""

from collections.abc import Collection

from shop.order.v1 import events_pb2
from shop.order.v1.order_pb2 import Order
from shop_chassis.database import Database
from shop_chassis.events.outbox import Outbox
from shop_order import rows
from shop_order.domain import NEEDS_COMPENSATION, Status, sources

PAGE = 20
ADOPTED_AT_ONCE = 500
# Keyset paging filters by `x >= a AND (x, id) < (a, b)`, which only the index on (x, id) can serve.
# With plain `x = a` the planner may walk the primary key instead, if one value of x is very common.
LAST_ID = "ffffffff-ffff-ffff-ffff-ffffffffffff"


class Store:
    def __init__(self, database: Database, outbox: Outbox) -> None:
        self._database = database
        self._outbox = outbox

    async def count_pending(self) -> int:
        sql = "SELECT count(*) FROM orders WHERE status = 'pending'"
        return int((await self._database.read("order.count", sql))[0]["count"])

    async def by_id(self, ids: Collection[str]) -> dict[str, Order]:
        sql = f"SELECT {rows.COLUMNS} FROM orders WHERE id = ANY($1::uuid[])"
        found = await self._database.read("order.by_id", sql, ids)
        return {row["id"]: rows.order(row) for row in found}

    async def histories(self, customers: list[str], before: list[str]) -> list[list[Order]]:
        """For each customer, a page of orders and one more if there is another page."""
        found = await self._database.read(
            "order.history",
            f"""SELECT page.*, asked.n
                FROM unnest($1::uuid[], $2::uuid[]) WITH ORDINALITY AS asked (who, before, n),
                LATERAL (SELECT {rows.COLUMNS} FROM orders
                         WHERE customer_id >= who AND (customer_id, id) < (who, before)
                         ORDER BY orders.customer_id DESC, orders.id DESC
                         LIMIT {PAGE + 1}) AS page""",
            customers,
            [cursor or LAST_ID for cursor in before],
        )
        pages: list[list[Order]] = [[] for _ in customers]
        for row in found:
            pages[row["n"] - 1].append(rows.order(row))
        return pages

    async def newest(self, status: str, before: str) -> list[Order]:
        of_any = "id < $1 AND $2 = '' ORDER BY"
        of_one = "status >= $2 AND (status, id) < ($2, $1) ORDER BY orders.status DESC,"
        found = await self._database.read(
            "order.newest",
            f"""SELECT {rows.COLUMNS} FROM orders
                WHERE {of_one if status else of_any} orders.id DESC LIMIT {PAGE + 1}""",
            before or LAST_ID,
            status,
        )
        return [rows.order(row) for row in found]

    async def ship_or_cancel(self, order_id: str, status: Status) -> Order | None:
        """None if the order's status forbids it. In a race, the row's lock lets one side win."""
        step = "order.shipped" if status is Status.SHIPPED else "order.cancelled"
        async with self._outbox.transaction(step) as (connection, events):
            row = await connection.fetchrow(
                f"""UPDATE orders SET status = $2, due_at = CASE WHEN $4 THEN now() END,
                        cancelled_at = CASE WHEN $2 = 'cancelled' THEN now() END
                    WHERE id = $1 AND status = ANY($3) RETURNING {rows.COLUMNS}""",
                order_id,
                status,
                sources(status),
                status in NEEDS_COMPENSATION,
            )
            if row and status is Status.SHIPPED:
                events.add(events_pb2.OrderShipped(order=rows.order(row)))
        return rows.order(row) if row else None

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
