"""SQL for prices, coupons and currencies. Coupons change in `coupons.py` and `quotes.py`."""

from collections.abc import Collection, Mapping

from shop.pricing.v1.events_pb2 import PriceChanged
from shop_chassis.database import Database
from shop_chassis.events.outbox import Outbox
from shop_chassis.idempotency.fencing import check_expected, takes_effect
from shop_pricing.domain import Coupon


class Store:
    def __init__(self, database: Database, outbox: Outbox) -> None:
        self._database = database
        self._outbox = outbox

    async def prices(self, skus: Collection[str]) -> dict[str, int]:
        sql = "SELECT sku, price_minor FROM prices WHERE sku = ANY($1)"
        return dict(await self._database.read("price.read", sql, skus))

    async def set_prices(
        self, prices: Mapping[str, int], edit: int = 0, expected: Mapping[str, int] = {}
    ) -> None:
        async with self._outbox.transaction("price.set") as (connection, events):
            # Creates or locks each row, in sorted order. The no-op update takes the lock.
            rows = await connection.fetch(
                """INSERT INTO prices (sku, price_minor, last_edit)
                   SELECT *, $3::bigint FROM unnest($1::text[], $2::bigint[]) ORDER BY 1
                   ON CONFLICT (sku) DO UPDATE SET version = prices.version
                   RETURNING sku, price_minor, last_edit, version, old.sku IS NULL""",
                list(prices),
                list(prices.values()),
                edit,
            )
            written = []
            for sku, now, last_edit, version, is_new in rows:
                new = prices[sku]
                if sku in expected:
                    check_expected(edit, last_edit, now=now, expected=expected[sku], new=new)
                if is_new:
                    events.add(PriceChanged(sku=sku, price_minor=new, version=version))
                elif takes_effect(edit, last_edit):
                    if new != now:
                        version += 1
                        events.add(PriceChanged(sku=sku, price_minor=new, version=version))
                    written.append((sku, new, version, max(edit, last_edit)))
            if written:
                await connection.execute(
                    """UPDATE prices SET (price_minor, version, last_edit) = (g.price, g.n, g.edit)
                       FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[])
                           AS g (sku, price, n, edit)
                       WHERE prices.sku = g.sku""",
                    *zip(*written, strict=True),
                )

    async def coupons(self, codes: Collection[str]) -> dict[str, Coupon]:
        sql = "SELECT * FROM coupons WHERE code = ANY($1)"
        return {
            r["code"]: Coupon(**r) for r in await self._database.read("coupon.read", sql, codes)
        }

    async def coupons_after(self, code: str, limit: int) -> list[Coupon]:
        sql = "SELECT * FROM coupons WHERE code > $1 ORDER BY code LIMIT $2"
        return [Coupon(**row) for row in await self._database.read("coupon.list", sql, code, limit)]

    async def currencies(self) -> dict[str, int]:
        sql = "SELECT code, rate_minor FROM currencies ORDER BY code"
        return dict(await self._database.read("currency.list", sql))
