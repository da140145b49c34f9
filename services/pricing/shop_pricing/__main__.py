from pathlib import Path

from shop.pricing.v1 import pricing_pb2
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_pricing.quotes import Quotes
from shop_pricing.rpc import PricingRpc
from shop_pricing.store import Store


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    store = Store(database, service.outbox(database))
    shoppers = ["GetPrices", "PreviewQuotes", "ListCurrencies"]
    staff = ["SetPrices", "PutCoupon", "ListCoupons"]
    service.serve(
        pricing_pb2,
        PricingRpc(store, Quotes(database, store)),
        allow={"gateway": shoppers + staff, "order": ["QuoteOrders", "ReleaseCoupons"]},
    )


if __name__ == "__main__":
    run("pricing", wire)
