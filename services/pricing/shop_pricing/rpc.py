"""Protobuf in and out."""

from dataclasses import asdict

from shop.pricing.v1 import pricing_pb2 as pb
from shop_chassis.changes.log import ChangeLog
from shop_chassis.database import Database
from shop_chassis.errors import Invalid
from shop_chassis.idempotency.keys import once
from shop_pricing.coupons import put_coupon
from shop_pricing.domain import MAX_PRICE, Basket, Coupon, Unquotable
from shop_pricing.quotes import Outcome, Quotes
from shop_pricing.store import Store

PAGE = 50


class PricingRpc:
    def __init__(
        self, database: Database, store: Store, quotes: Quotes, changes: ChangeLog
    ) -> None:
        self._database = database
        self._store = store
        self._quotes = quotes
        self._changes = changes

    async def list_changes(self, request: pb.ListChangesRequest) -> pb.ListChangesResponse:
        return pb.ListChangesResponse(**await self._changes.since(request.cursor))

    async def get_prices(self, request: pb.GetPricesRequest) -> pb.GetPricesResponse:
        known = await self._store.prices(list(request.skus))
        prices = (pb.Price(sku=sku, price_minor=known.get(sku)) for sku in request.skus)
        return pb.GetPricesResponse(prices=prices)

    async def preview_quotes(self, request: pb.PreviewQuotesRequest) -> pb.PreviewQuotesResponse:
        outcomes = await self._quotes.preview([_basket(each) for each in request.baskets])
        return pb.PreviewQuotesResponse(results=map(_result, outcomes))

    async def quote_orders(self, request: pb.QuoteOrdersRequest) -> pb.QuoteOrdersResponse:
        outcomes = await self._quotes.for_orders(
            {o.order_id: _basket(o.basket) for o in request.orders}
        )
        return pb.QuoteOrdersResponse(
            results=(_result(outcomes[o.order_id]) for o in request.orders)
        )

    async def release_coupons(self, request: pb.ReleaseCouponsRequest) -> pb.ReleaseCouponsResponse:
        await self._quotes.release(list(request.order_ids))
        return pb.ReleaseCouponsResponse(order_ids=request.order_ids)

    async def set_prices(self, request: pb.SetPricesRequest) -> pb.SetPricesResponse:
        prices = {each.sku: each.price_minor for each in request.changes}
        if not all(0 < price <= MAX_PRICE for price in prices.values()):
            raise Invalid("bad-price", f"A price is from 1 to {MAX_PRICE:,} paisa.")
        expected = {
            each.sku: each.expected_minor
            for each in request.changes
            if each.HasField("expected_minor")
        }
        await self._store.set_prices(prices, request.edit, expected)
        return pb.SetPricesResponse()

    async def put_coupon(self, request: pb.PutCouponRequest) -> pb.PutCouponResponse:
        expected = _coupon(request.expected) if request.HasField("expected") else None
        async with self._database.transaction("coupon.put") as connection:

            async def put() -> pb.PutCouponResponse:
                stored, created = await put_coupon(
                    connection,
                    _coupon(request.coupon),
                    only_if_new=request.only_if_new,
                    expected=expected,
                )
                return pb.PutCouponResponse(coupon=pb.Coupon(**asdict(stored)), created=created)

            key = request.idempotency_key
            return await once(connection, key, request, pb.PutCouponResponse, put)

    async def list_coupons(self, request: pb.ListCouponsRequest) -> pb.ListCouponsResponse:
        coupons = await self._store.coupons_after(request.cursor, PAGE + 1)
        return pb.ListCouponsResponse(
            coupons=(pb.Coupon(**asdict(each)) for each in coupons[:PAGE]),
            next_cursor=coupons[PAGE - 1].code if len(coupons) > PAGE else "",
        )

    async def list_currencies(self, _: pb.ListCurrenciesRequest) -> pb.ListCurrenciesResponse:
        rates = await self._store.currencies()
        currencies = (pb.Currency(code=code, rate_minor=rate) for code, rate in rates.items())
        return pb.ListCurrenciesResponse(currencies=currencies)


def _coupon(given: pb.Coupon) -> Coupon:
    return Coupon(
        given.code,
        given.percent_off,
        given.amount_off_minor,
        given.min_subtotal_minor,
        given.max_uses if given.HasField("max_uses") else None,
        given.active,
    )


def _basket(basket: pb.Basket) -> Basket:
    return Basket([(line.sku, line.quantity) for line in basket.lines], basket.coupon)


def _result(outcome: Outcome) -> pb.QuoteResult:
    if isinstance(outcome, Unquotable):
        return pb.QuoteResult(
            refusal=pb.QuoteResult.Refusal(
                cause=outcome.cause, message=str(outcome), details=outcome.details
            )
        )
    quote = pb.Quote(
        unit_prices_minor=outcome.unit_prices,
        subtotal_minor=outcome.subtotal,
        discount_minor=outcome.discount,
        vat_minor=outcome.vat,
        delivery_minor=outcome.delivery,
        total_minor=outcome.total,
    )
    return pb.QuoteResult(quote=quote)
