"""Protobuf in and out, for v2. Both versions are thin, over the same use cases and tables."""

from shop.pricing.v2 import pricing_pb2 as pb
from shop_pricing.domain import CURRENCY, Basket, Unquotable
from shop_pricing.quotes import Outcome, Quotes


class PricingRpcV2:
    def __init__(self, quotes: Quotes) -> None:
        self._quotes = quotes

    async def preview_quotes(self, request: pb.PreviewQuotesRequest) -> pb.PreviewQuotesResponse:
        outcomes = await self._quotes.preview([_basket(each) for each in request.baskets])
        return pb.PreviewQuotesResponse(results=map(_result, outcomes))

    async def quote_orders(self, request: pb.QuoteOrdersRequest) -> pb.QuoteOrdersResponse:
        baskets = {order.order_id: _basket(order.basket) for order in request.orders}
        outcomes = await self._quotes.for_orders(baskets)
        results = (_result(outcomes[order.order_id]) for order in request.orders)
        return pb.QuoteOrdersResponse(results=results)


def _basket(basket: pb.Basket) -> Basket:
    return Basket([(line.sku, line.quantity) for line in basket.lines], basket.coupon)


def _result(outcome: Outcome) -> pb.QuoteResult:
    if isinstance(outcome, Unquotable):
        refusal = pb.QuoteResult.Refusal(
            cause=outcome.cause, message=str(outcome), details=outcome.details
        )
        return pb.QuoteResult(refusal=refusal)
    quote = pb.Quote(
        unit_prices=map(_money, outcome.unit_prices),
        subtotal=_money(outcome.subtotal),
        discount=_money(outcome.discount),
        vat=_money(outcome.vat),
        delivery=_money(outcome.delivery),
        total=_money(outcome.total),
    )
    return pb.QuoteResult(quote=quote)


def _money(paisa: int) -> pb.Money:
    return pb.Money(currency=CURRENCY, minor=paisa)
