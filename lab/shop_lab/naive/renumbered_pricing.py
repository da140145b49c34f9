"""A release of pricing that adds a field in the middle of a message, and renumbers the next.

    message Price {
      string sku = 1;
      optional int64 discount_minor = 2;  // new, and 0 so far
      optional int64 price_minor = 3;     // was 2
    }

Its own tests pass. But protobuf sends field numbers, not names, so an old caller reads the discount
as the price.
"""

from typing import Any
from unittest.mock import patch

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessages

from shop.pricing.v1 import pricing_pb2
from shop_chassis.lifecycle import run
from shop_pricing.__main__ import wire
from shop_pricing.rpc import PricingRpc


def _changed_response() -> Any:
    file = FileDescriptorProto.FromString(pricing_pb2.DESCRIPTOR.serialized_pb)
    price = next(each for each in file.message_type if each.name == "Price")
    second = price.field[1]
    price.field.add(name=second.name, number=3, type=second.type, label=second.label)
    second.name = "discount_minor"
    return GetMessages([file])["shop.pricing.v1.GetPricesResponse"]


class Renumbered(PricingRpc):
    _response = _changed_response()

    async def get_prices(self, request: pricing_pb2.GetPricesRequest) -> Any:
        response = self._response()
        for each in (await super().get_prices(request)).prices:
            discount = 0 if each.HasField("price_minor") else None
            response.prices.add(sku=each.sku, discount_minor=discount, price_minor=each.price_minor)
        return response


if __name__ == "__main__":
    with patch("shop_pricing.__main__.PricingRpc", Renumbered):
        run("pricing", wire)
