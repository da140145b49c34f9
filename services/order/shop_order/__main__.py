from pathlib import Path

from shop.inventory.v1 import inventory_pb2
from shop.order.v1 import order_pb2
from shop.payment.v1 import payment_pb2
from shop.pricing.v1 import pricing_pb2 as pricing_v1
from shop.pricing.v2 import pricing_pb2 as pricing_v2
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_order.checkout import Checkout
from shop_order.clients import InventoryClient, PaymentClient, PricingClient
from shop_order.idempotency import IdempotencyKeys
from shop_order.outcomes import Outcomes
from shop_order.place_order import PlaceOrder
from shop_order.policy import OrderPolicy
from shop_order.queue import BoundedQueue
from shop_order.rpc import OrderRpc
from shop_order.saga_repository import SagaRepository
from shop_order.sold_out import SoldOutCache
from shop_order.store import Store
from shop_order.worker import Worker


def wire(service: Service) -> None:
    policy = service.control.extend(OrderPolicy)
    database = service.database(Path(__file__).parent / "migrations")
    outbox = service.outbox(database)
    store, keys = Store(database, outbox), IdempotencyKeys(database)
    queue, sold_out, outcomes = BoundedQueue(store, policy), SoldOutCache(), Outcomes()

    repository = SagaRepository(database, outbox, on_decided=[queue.remove, outcomes.publish])
    checkout = Checkout(
        repository,
        PricingClient(service.connect(pricing_v1), service.connect(pricing_v2)),
        InventoryClient(service.connect(inventory_pb2), sold_out),
        PaymentClient(service.connect(payment_pb2)),
        policy,
    )
    worker = Worker(repository, checkout, policy)
    place_order = PlaceOrder(keys, queue, sold_out, outcomes, worker.loop.wake)
    handlers = OrderRpc(place_order, keys, store, worker.loop.wake)

    service.loops.append(worker.loop)
    service.loop("leases", worker.renew_leases, every=1.5)
    service.loop("queue depth", queue.recount, every=1)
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
    service.serve(order_pb2, handlers, allow={"gateway": customers + staff})


if __name__ == "__main__":
    run("order", wire)
