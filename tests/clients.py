"""The shop as its users reach it: the JSON API, the `shop` command and Mailpit."""

import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import httpx

from shop_ops import topology

SHOP = Path(sys.executable).with_name("shop")
PASSWORD = "monsoon rain 1971"


def eventually(check, within=10):
    """Return the first true result of `check`, which may also fail by asserting."""
    give_up_at = time.monotonic() + within
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {within} s"
        except AssertionError:
            if time.monotonic() > give_up_at:
                raise
            time.sleep(0.05)
        else:
            return result


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:10]}"


def new_email():
    return unique("rina") + "@example.com"


def free_ports(count):
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in servers]


def order_body(units, **changes):
    return {
        "lines": [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()],
        "email": "rina@example.com",
        "address": "House 12, Road 5, Dhanmondi, Dhaka",
        "card": "tok_ok",
        **changes,
    }


def shop_command(home, *arguments, check=True):
    environment = {**os.environ, "SHOP_HOME": str(home.path)}
    done = subprocess.run([SHOP, *arguments], env=environment, capture_output=True, text=True)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def samples(instances, metric):
    """The labels and value of each sample of a metric, from the shop's own among `instances`."""
    return [
        (labels, value)
        for instance in instances
        if topology.parts()[instance.part].scalable
        for name, labels, value in httpx.get(instance.probe_url + "/metrics.json").json()
        if name == metric
    ]


def charges(stack, order_id):
    ledger = httpx.get(stack.url("provider") + "/charges").json()["items"]
    return [(row["status"], row["amount_minor"]) for row in ledger if row["order_id"] == order_id]


def mail_to(stack, address):
    """The messages that Mailpit holds for an address, newest first."""
    with httpx.Client(base_url=stack.url("mail") + "/api/v1") as mailpit:
        found = mailpit.get("/search", params={"query": f"to:{address}"}).json()["messages"]
        return [mailpit.get(f"/message/{each['ID']}").json() for each in found]


class Shopper(httpx.Client):
    """A guest, unless given an e-mail address and a password."""

    def __init__(self, stack, **credentials):
        super().__init__(base_url=stack.url("shop") + "/api/v1", verify=False, timeout=10)
        self._credentials = credentials

    def __enter__(self):
        super().__enter__()
        self.use(self.post("/sessions", json=self._credentials))
        return self

    def use(self, response):
        assert response.status_code == 201, response.text
        self.headers["authorization"] = f"Bearer {response.json()['token']}"

    def sign_up(self):
        """Carry on as a new account, and return its e-mail address."""
        account = {"email": new_email(), "password": PASSWORD, "name": "Rina"}
        self.use(self.post("/accounts", json=account))
        return account["email"]

    def order(self, units, key=None, **changes):
        headers = {"idempotency-key": key or unique("key")}
        return self.post("/orders", json=order_body(units, **changes), headers=headers)

    def reaches(self, order_id, status, within=15):
        """Wait until an order has this status, and return it."""

        def order():
            found = self.get(f"/orders/{order_id}").json()
            assert found["status"] == status, found
            return found

        return eventually(order, within)

    def buy(self, units, **changes):
        """Place an order, and return it once it is paid."""
        response = self.order(units, **changes)
        assert response.status_code in (201, 202), response.text
        return self.reaches(response.json()["id"], "paid")

    def available(self, sku):
        return self.get(f"/products/{sku}").json()["available"]


class Staff(Shopper):
    def __init__(self, stack):
        super().__init__(stack, **stack.staff())

    def new_product(self, price_minor=10_000, available=100, **more):
        sku = unique("TEST")
        product = {"name": sku, "price_minor": price_minor, "available": available, **more}
        response = self.put(f"/staff/products/{sku}", json=product)
        assert response.status_code == 201, response.text
        return sku
