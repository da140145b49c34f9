"""SQL. A whole batch is one transaction, so a thousand orders for one product lock it once.

Every transaction locks reservations first and stock second, each in sorted order, so that no two
can deadlock.
"""

from collections import Counter
from collections.abc import Collection, Mapping

import orjson
from asyncpg import Connection

from shop_chassis.database import Database
from shop_inventory.domain import Allocation, StockChange, StockLevel, Units, allocate


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def levels(self, skus: Collection[str]) -> dict[str, StockLevel]:
        sql = "SELECT sku, available, last_edit FROM stock WHERE sku = ANY($1)"
        rows = await self._database.read("stock.read", sql, skus)
        return {sku: StockLevel(available, last_edit) for sku, available, last_edit in rows}

    async def reserve(self, wanted: Mapping[str, Units]) -> dict[str, Allocation]:
        """By order id. An order that was answered before gets the same answer."""
        async with self._database.transaction("stock.reserve") as connection:
            # The row is the lock on its order: a duplicate call waits here, and then finds it.
            rows = await connection.fetch(
                """INSERT INTO reservations (order_id, state, units)
                   SELECT id, 'held', units FROM unnest($1::uuid[], $2::jsonb[]) AS new (id, units)
                   ORDER BY id ON CONFLICT DO NOTHING RETURNING order_id::text""",
                list(wanted),
                [orjson.dumps(units).decode() for units in wanted.values()],
            )
            inserted = {row["order_id"] for row in rows}
            new = {order: units for order, units in wanted.items() if order in inserted}
            available = await _lock_stock(connection, {sku for u in new.values() for sku in u})
            allocations = {order: allocate(units, available) for order, units in new.items()}
            await _write_stock(connection, available)
            if refused := {order: v.short_sku for order, v in allocations.items() if not v.held}:
                await connection.execute(
                    """UPDATE reservations SET state = 'refused', short_sku = refusal.sku
                       FROM unnest($1::uuid[], $2::text[]) AS refusal (id, sku)
                       WHERE order_id = refusal.id""",
                    list(refused),
                    list(refused.values()),
                )
            if repeated := wanted.keys() - inserted:
                for order, held, short_sku in await connection.fetch(
                    """SELECT order_id::text, state = 'held', short_sku FROM reservations
                       WHERE order_id = ANY($1::uuid[])""",
                    repeated,
                ):
                    allocations[order] = Allocation(held, short_sku)
        return allocations

    async def release(self, order_ids: Collection[str]) -> None:
        async with self._database.transaction("stock.release") as connection:
            # An order that has not reserved yet gets a tombstone, so a late reserve holds nothing.
            rows = await connection.fetch(
                """INSERT INTO reservations AS it (order_id, state, units)
                   SELECT DISTINCT id, 'released', '{}'::jsonb FROM unnest($1::uuid[]) AS id
                   ORDER BY id
                   ON CONFLICT (order_id) DO UPDATE SET state = 'released' WHERE it.state = 'held'
                   RETURNING units""",
                order_ids,
            )
            freed: Counter[str] = Counter()
            for row in rows:
                freed.update(orjson.loads(row["units"]))
            available = await _lock_stock(connection, freed.keys())
            await _write_stock(connection, {sku: available[sku] + freed[sku] for sku in freed})

    async def set_available(self, changes: Mapping[str, StockChange], edit: int = 0) -> None:
        async with self._database.transaction("stock.set") as connection:
            # Creates or locks each row, in sorted order. The no-op update takes the lock.
            rows = await connection.fetch(
                """INSERT INTO stock SELECT sku, 0 FROM unnest($1::text[]) AS sku ORDER BY sku
                   ON CONFLICT (sku) DO UPDATE SET available = stock.available
                   RETURNING sku, available, last_edit, old.sku IS NULL""",
                list(changes),
            )
            changed = []
            for sku, available, last_edit, is_new in rows:
                if is_new or not changes[sku].only_if_new:
                    after = changes[sku].applied_to(StockLevel(available, last_edit), edit)
                    changed.append((sku, *after, after.available - available))
            if changed:
                await connection.execute(
                    """WITH given AS (
                           SELECT * FROM unnest($1::text[], $2::int[], $3::bigint[], $4::int[])
                               AS given (sku, available, edit, added)),
                       recorded AS (
                           INSERT INTO adjustments (sku, units)
                           SELECT sku, added FROM given WHERE added <> 0)
                       UPDATE stock SET available = given.available, last_edit = given.edit
                       FROM given WHERE stock.sku = given.sku""",
                    *zip(*changed, strict=True),
                )


async def _lock_stock(connection: Connection, skus: Collection[str]) -> dict[str, int]:
    sql = "SELECT sku, available FROM stock WHERE sku = ANY($1) ORDER BY sku FOR UPDATE"
    return dict(await connection.fetch(sql, list(skus)))


async def _write_stock(connection: Connection, available: Units) -> None:
    await connection.execute(
        """UPDATE stock SET available = level.units
           FROM unnest($1::text[], $2::int[]) AS level (sku, units)
           WHERE stock.sku = level.sku AND stock.available <> level.units""",
        list(available),
        list(available.values()),
    )
