import os
from pathlib import Path

from shop.payment.v1 import payment_pb2
from shop_chassis.calls.http import HttpClient
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_payment.in_flight import InFlight
from shop_payment.payments import Payments
from shop_payment.provider import Provider
from shop_payment.rpc import PaymentRpc
from shop_payment.store import Store


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    url, token = os.environ["SHOP_PROVIDER_URL"], service.secret("provider_token")
    http = HttpClient(service.dependency("provider"), url, token)
    in_flight = InFlight()
    handlers = PaymentRpc(Payments(Store(database), Provider(http)), in_flight)
    service.serve(payment_pb2, handlers, allow={"order": ["Charge", "Void", "Refund"]})
    service.on_stop += [in_flight.finish, http.close]


if __name__ == "__main__":
    run("payment", wire)
