from pathlib import Path

from shop.inventory.v1 import inventory_pb2
from shop.order.v1 import order_pb2
from shop.payment.v1 import payment_pb2
from shop.pricing.v1 import pricing_pb2 as pricing_v1
from shop.pricing.v2 import pricing_pb2 as pricing_v2
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_order.checkout import Checkout
from shop_order.intake import Intake
from shop_order.leases import Leases
from shop_order.partners import Inventory, Payment, Pricing
from shop_order.policy import OrderPolicy
from shop_order.rpc import OrderRpc
from shop_order.store import Store
from shop_order.worker import Worker


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    outbox = service.outbox(database)
    policy = service.control.extend(OrderPolicy)
    store = Store(database, outbox)
    intake = Intake(store, policy)
    leases = Leases(database, outbox, on_outcome=intake.decided)
    checkout = Checkout(
        leases,
        Pricing(service.connect(pricing_v1), service.connect(pricing_v2)),
        Inventory(service.connect(inventory_pb2), on_sold_out=intake.sold_out),
        Payment(service.connect(payment_pb2)),
        policy,
    )
    worker = Worker(leases, checkout, policy)

    intake.wake_worker = worker.wake = service.loop("worker", worker.run_once, every=1).wake
    service.loop("leases", worker.renew_leases, every=1.5)
    service.loop("queue depth", intake.recount, every=1)
    service.on_stop.append(worker.finish)

    customers = [
        "PlaceOrders",
        "GetOrders",
        "FindOrder",
        "FenceKey",
        "ListOrders",
        "CancelOrder",
        "AdoptOrders",
    ]
    staff = ["ListAllOrders", "ShipOrder"]
    service.serve(order_pb2, OrderRpc(store, intake), allow={"gateway": customers + staff})


if __name__ == "__main__":
    run("order", wire)
