"""Quote baskets. An order's quote also holds one use of its coupon.

A limited coupon keeps its limit under a race, since its row is locked while uses are handed out.
Every transaction locks holds first and coupons second, each in sorted order.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from asyncpg import Connection

from shop_chassis.database import Database
from shop_pricing.domain import Basket, Coupon, Quote, Unquotable, quote
from shop_pricing.store import Store

Outcome = Quote | Unquotable


class Quotes:
    def __init__(self, database: Database, store: Store) -> None:
        self._database = database
        self._store = store

    async def preview(self, baskets: Sequence[Basket]) -> list[Outcome]:
        prices = await self._prices(baskets)
        codes = {basket.coupon for basket in baskets if basket.coupon}
        coupons = await self._store.coupons(codes) if codes else {}
        return [_outcome(basket, prices, coupons.get(basket.coupon)) for basket in baskets]

    async def for_orders(self, baskets: Mapping[str, Basket]) -> dict[str, Outcome]:
        """By order id. Only orders with a coupon write anything."""
        prices = await self._prices(baskets.values())
        outcomes = {
            order: _outcome(b, prices, None) for order, b in baskets.items() if not b.coupon
        }
        if holding := {order: basket for order, basket in baskets.items() if basket.coupon}:
            async with self._database.transaction("coupon.hold") as connection:
                outcomes |= await _hold(connection, holding, prices)
        return outcomes

    async def release(self, order_ids: Collection[str]) -> None:
        async with self._database.transaction("coupon.release") as connection:
            # An order that has no hold yet gets a tombstone, so a late quote takes no use.
            rows = await connection.fetch(
                """INSERT INTO coupon_holds
                   SELECT DISTINCT id, NULL, false FROM unnest($1::uuid[]) AS id ORDER BY id
                   ON CONFLICT (order_id) DO UPDATE SET held = false
                   RETURNING code, old.held""",
                order_ids,
            )
            freed = [code for code, was_held in rows if was_held and code]
            await _lock_coupons(connection, freed)
            await _add_uses(connection, freed, -1)

    async def _prices(self, baskets: Collection[Basket]) -> dict[str, int]:
        return await self._store.prices({sku for basket in baskets for sku, _ in basket.lines})


async def _hold(
    connection: Connection, baskets: Mapping[str, Basket], prices: Mapping[str, int]
) -> dict[str, Outcome]:
    # Creates or locks each order's row. It counts as a use only once it has a code.
    holds = await connection.fetch(
        """INSERT INTO coupon_holds SELECT id, NULL, true FROM unnest($1::uuid[]) AS id ORDER BY id
           ON CONFLICT (order_id) DO UPDATE SET held = coupon_holds.held
           RETURNING order_id::text, code, held""",
        list(baskets),
    )
    coupons = await _lock_coupons(connection, [basket.coupon for basket in baskets.values()])
    outcomes: dict[str, Outcome] = {}
    taken: dict[str, str] = {}
    for order, code, held in holds:
        basket = baskets[order]
        coupon = coupons.get(basket.coupon)
        if not held:
            outcomes[order] = Unquotable("coupon-not-usable", "The order gave its coupon back.")
        elif coupon and code:  # a retry: the order already holds its use
            outcomes[order] = _outcome(basket, prices, replace(coupon, max_uses=None))
        else:
            outcomes[order] = _outcome(basket, prices, coupon)
            if coupon and isinstance(outcomes[order], Quote):
                taken[order] = coupon.code
                coupons[coupon.code] = replace(coupon, uses=coupon.uses + 1)
    await connection.execute(
        """UPDATE coupon_holds SET code = taken.code
           FROM unnest($1::uuid[], $2::text[]) AS taken (id, code) WHERE order_id = taken.id""",
        list(taken),
        list(taken.values()),
    )
    await _add_uses(connection, list(taken.values()), +1)
    return outcomes


async def _lock_coupons(connection: Connection, codes: list[str]) -> dict[str, Coupon]:
    sql = "SELECT * FROM coupons WHERE code = ANY($1) ORDER BY code FOR NO KEY UPDATE"
    return {row["code"]: Coupon(**row) for row in await connection.fetch(sql, codes)}


async def _add_uses(connection: Connection, codes: list[str], step: int) -> None:
    await connection.execute(
        """UPDATE coupons SET uses = uses + $2 * cardinality(array_positions($1, code))
           WHERE code = ANY($1::text[])""",
        codes,
        step,
    )


def _outcome(basket: Basket, prices: Mapping[str, int], coupon: Coupon | None) -> Outcome:
    try:
        return quote(basket, prices, coupon)
    except Unquotable as refusal:
        return refusal
