"""SQL for prices, coupons and currencies. Holding a coupon is in `quotes.py`."""

from collections.abc import Collection, Mapping
from dataclasses import astuple

from shop.pricing.v1.events_pb2 import PriceChanged
from shop_chassis.database import Database
from shop_chassis.events.outbox import Outbox
from shop_pricing.domain import Coupon


class Store:
    def __init__(self, database: Database, outbox: Outbox) -> None:
        self._database = database
        self._outbox = outbox

    async def prices(self, skus: Collection[str]) -> dict[str, int]:
        sql = "SELECT sku, price_minor FROM prices WHERE sku = ANY($1)"
        return dict(await self._database.read("price.read", sql, skus))

    async def set_prices(self, prices: Mapping[str, int]) -> None:
        async with self._outbox.transaction("price.set") as (connection, events):
            changed = await connection.fetch(
                """INSERT INTO prices SELECT * FROM unnest($1::text[], $2::bigint[]) ORDER BY 1
                   ON CONFLICT (sku) DO UPDATE
                   SET price_minor = excluded.price_minor, version = prices.version + 1
                   WHERE prices.price_minor <> excluded.price_minor
                   RETURNING sku, price_minor, version""",
                list(prices),
                list(prices.values()),
            )
            for row in changed:
                events.add(PriceChanged(**row))

    async def coupons(self, codes: Collection[str]) -> dict[str, Coupon]:
        sql = "SELECT * FROM coupons WHERE code = ANY($1)"
        return {
            r["code"]: Coupon(**r) for r in await self._database.read("coupon.read", sql, codes)
        }

    async def coupons_after(self, code: str, most: int) -> list[Coupon]:
        sql = "SELECT * FROM coupons WHERE code > $1 ORDER BY code LIMIT $2"
        return [Coupon(**row) for row in await self._database.read("coupon.list", sql, code, most)]

    async def put_coupon(self, coupon: Coupon, *, only_if_new: bool) -> bool:
        """Returns whether it was created. Its count of uses stays as it is."""
        rows = await self._database.write(
            "coupon.put",
            """INSERT INTO coupons VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (code) DO UPDATE
               SET (percent_off, amount_off_minor, min_subtotal_minor, max_uses, active)
                 = ($2, $3, $4, $5, $6) WHERE NOT $7
               RETURNING old.code IS NULL AS created""",
            *astuple(coupon)[:6],
            only_if_new,
        )
        return any(row["created"] for row in rows)

    async def currencies(self) -> dict[str, int]:
        sql = "SELECT code, rate_minor FROM currencies ORDER BY code"
        return dict(await self._database.read("currency.list", sql))
