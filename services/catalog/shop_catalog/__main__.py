from pathlib import Path

from shop.catalog.v1 import catalog_pb2
from shop_catalog.consumers import ORDER_EVENTS, PRICING_EVENTS
from shop_catalog.rpc import CatalogRpc
from shop_chassis.lifecycle import run
from shop_chassis.service import Service


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    shoppers = ["GetProducts", "SearchProducts", "ListCategories", "GetBoughtTogether"]
    gateway = [*shoppers, "ListChanges", "ListSkuTwins", "BeginEdit", "PutProducts"]
    service.serve(
        catalog_pb2,
        CatalogRpc(database, service.change_log(database)),
        allow={"gateway": gateway, "notification": ["GetProducts"]},
    )
    service.consume("pricing", database, PRICING_EVENTS)
    service.consume("order", database, ORDER_EVENTS)


if __name__ == "__main__":
    run("catalog", wire)
