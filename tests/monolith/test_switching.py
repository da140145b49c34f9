"""One home, from services to the monolith and back, through the `shop` command."""

import json

import httpx
import pytest

from shop_ops import topology
from shop_ops.home import Home
from shop_ops.stack import Stack
from tests.clients import Shopper, Staff, eventually, shop_command

pytestmark = pytest.mark.long

OUTSIDE = {"edge-1", "provider-1", "mail-1", "lab-1", "postgres-1", "redis-1"}


class Shop:
    def __init__(self, home):
        self.home = home

    def __call__(self, *arguments):
        return shop_command(self.home, *arguments).stdout

    def refuses(self, *arguments):
        done = shop_command(self.home, *arguments, check=False)
        assert done.returncode == 1
        return done.stderr

    def instances(self):
        return {each["name"]: each for each in json.loads(self("status", "--json"))["instances"]}

    def served(self, instance, route):
        rows = httpx.get(self.instances()[instance]["probe_url"] + "/metrics.json").json()
        counted = (row for row in rows if row[0] == "shop_requests_total")
        return sum(value for _, labels, value in counted if labels["route"] == route)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Shop(Home(tmp_path_factory.mktemp("monolith")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(topology.PROFILES, "")  # so that other tests get their topology back
        try:
            shop("up", "--monolith", "--runtime", "local", "--port", "0")
            yield shop
        finally:
            shop("down")
    topology.parts.cache_clear()


@pytest.fixture
def clients(shop):
    stack = Stack(shop.home)
    with Staff(stack) as staff, Shopper(stack) as guest:
        yield staff, guest


def test_one_process_stands_in_for_the_gateway_and_the_services(shop):
    assert shop.instances().keys() == OUTSIDE | {"monolith-1"}
    assert '"instance":"monolith-1"' in shop("logs", "pricing")
    assert "pricing is inside the monolith" in shop.refuses("kill", "pricing")
    assert "one of the monolith's modules" in shop.refuses("fault", "monolith", "--error")
    assert "only a service that calls no other" in shop.refuses("extract", "order", "10")


def test_a_kill_in_mid_checkout_loses_nothing(shop, clients):
    staff, guest = clients
    sku = staff.new_product()
    pending = guest.order({sku: 1}, card="tok_slow").json()
    assert pending["status"] == "pending"
    shop("kill", "monolith")
    assert guest.get(f"/products/{sku}").status_code == 503
    shop("start", "monolith")
    guest.reaches(pending["id"], "paid")
    shop("audit")


def test_faults_and_the_policy_reach_a_module(shop, clients):
    staff, guest = clients
    path = f"/products/{staff.new_product()}"
    shop("fault", "pricing", "--error")
    eventually(lambda: guest.get(path).json()["degraded"] == ["pricing"])
    shop("policy", "set", "calls.gateway.pricing.fallback=off")
    assert guest.get(path).status_code == 503
    shop("heal")
    eventually(lambda: guest.get(path).json().get("degraded") == [])


def test_a_review_written_outside_is_there_when_the_calls_come_back(shop, clients):
    staff, customer = clients
    sku = staff.new_product()
    customer.sign_up()

    shop("extract", "review", "100")
    assert customer.put(f"/products/{sku}/review", json={"rating": 4}).status_code == 201
    sides = [shop.served(each, "review.v1.PutReview") for each in ("monolith-1", "review-1")]
    assert sides == [0, 1]

    shop("extract", "review", "0")
    shop("kill", "review")
    assert customer.get(f"/products/{sku}/reviews").json()["average_rating"] == 4


def test_orders_and_sessions_survive_a_switch_each_way(shop, clients):
    staff, guest = clients
    sku = staff.new_product(available=10)
    orders = [guest.buy({sku: 1})["id"]]

    shop("up")
    assert {"order-1", "gateway-2"} < shop.instances().keys()
    assert "monolith-1" not in shop.instances()
    assert "run apart already" in shop.refuses("extract", "review", "10")
    orders.append(guest.buy({sku: 2})["id"])

    shop("up", "--monolith")
    assert shop.instances().keys() == OUTSIDE | {"monolith-1"}
    assert [each["id"] for each in guest.get("/orders").json()["items"]] == orders[::-1]
    assert guest.available(sku) == 7
    shop("audit")
