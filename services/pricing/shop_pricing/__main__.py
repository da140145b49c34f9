from pathlib import Path

from shop.pricing.v1 import pricing_pb2
from shop.pricing.v2 import pricing_pb2 as pricing_v2
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_pricing.quotes import Quotes
from shop_pricing.rpc import PricingRpc
from shop_pricing.rpc_v2 import PricingRpcV2
from shop_pricing.store import Store


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    store = Store(database, service.outbox(database))
    quotes = Quotes(database, store)
    shoppers = ["GetPrices", "PreviewQuotes", "ListCurrencies", "ListChanges"]
    staff = ["SetPrices", "PutCoupon", "ListCoupons"]
    service.serve(
        pricing_pb2,
        PricingRpc(database, store, quotes, service.change_log(database)),
        allow={"gateway": shoppers + staff, "order": ["QuoteOrders", "ReleaseCoupons"]},
    )
    service.serve(
        pricing_v2,
        PricingRpcV2(quotes),
        allow={"gateway": ["PreviewQuotes"], "order": ["QuoteOrders"]},
    )


if __name__ == "__main__":
    run("pricing", wire)
