"""A gateway that prices a cart in a loop: one call for each line, and then one for the total."""

from collections.abc import Mapping
from unittest.mock import patch

from shop.pricing.v1 import pricing_pb2
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_gateway.__main__ import wire
from shop_gateway.facade.quotes import Quotes
from shop_gateway.facade.shop import Shop


class LineByLine(Quotes):
    async def preview(
        self, units: Mapping[str, int], coupon: str = ""
    ) -> pricing_pb2.QuoteResult | None:
        prices: list[int] = []
        for sku, quantity in units.items():
            line = await super().preview({sku: quantity})
            if line is None or not line.HasField("quote"):
                return line
            prices += line.quote.unit_prices_minor
        whole = await super().preview(units, coupon)
        if whole and whole.HasField("quote"):
            whole.quote.unit_prices_minor[:] = prices
        return whole


class ChattyShop(Shop):
    def __init__(self, service: Service) -> None:
        super().__init__(service)
        self.quotes = LineByLine(service.connect(pricing_pb2))


if __name__ == "__main__":
    with patch("shop_gateway.__main__.Shop", ChattyShop):
        run("gateway", wire)
