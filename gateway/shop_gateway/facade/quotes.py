"""What a cart would cost, and in which currencies that can be shown."""

from collections.abc import Mapping, Sequence

from shop.pricing.v1 import pricing_pb2 as pb
from shop_chassis.cache import Cache
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import Unavailable


class Quotes:
    def __init__(self, client: RpcClient) -> None:
        self._preview = client.plural("PreviewQuotes", pb.Basket, pb.QuoteResult)
        self._list_currencies = client.single(
            "ListCurrencies", pb.ListCurrenciesRequest, pb.ListCurrenciesResponse
        )
        self._currencies = Cache("currencies", client.dependency, self._load_currencies)

    async def preview(self, units: Mapping[str, int], coupon: str = "") -> pb.QuoteResult | None:
        """One call, whatever the size of the cart. None while pricing is down."""
        results = await self.previews(units, [coupon])
        return results[0] if results else None

    async def previews(
        self, units: Mapping[str, int], coupons: Sequence[str]
    ) -> Sequence[pb.QuoteResult] | None:
        """The same cart with each of the coupons, still in one call."""
        lines = [pb.Basket.Line(sku=sku, quantity=quantity) for sku, quantity in units.items()]
        try:
            return await self._preview.many([pb.Basket(lines=lines, coupon=c) for c in coupons])
        except Unavailable as error:
            self._preview.dependency.fall_back(error)
            return None

    async def currencies(self) -> Mapping[str, int] | None:
        """What one unit of each costs in paisa. None while that cannot be known."""
        return (await self._currencies.get("all")).value

    async def _load_currencies(self, _: list[str]) -> list[dict[str, int]]:
        answer = await self._list_currencies(pb.ListCurrenciesRequest())
        return [{each.code: each.rate_minor for each in answer.currencies}]
