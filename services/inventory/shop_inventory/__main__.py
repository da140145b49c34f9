from pathlib import Path

from shop.inventory.v1 import inventory_pb2
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_inventory.rpc import InventoryRpc
from shop_inventory.store import Store


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    service.serve(
        inventory_pb2,
        InventoryRpc(Store(database), service.change_log(database)),
        allow={"gateway": ["GetStock", "SetStock", "ListChanges"], "order": ["Reserve", "Release"]},
    )


if __name__ == "__main__":
    run("inventory", wire)
