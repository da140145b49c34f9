"""Redis syncs each write before it answers, so it stalls whenever the disk does."""

import threading
from contextlib import contextmanager

import pytest

from tests.clients import Shopper, eventually
from tests.pages.visitor import Visitor

pytestmark = pytest.mark.long

STALL = 0.8  # seconds; longer than a page may take, and well within a write's deadline


@pytest.fixture
def shopper(breakable):
    """A guest of one gateway, whose breaker has only successes to remember."""
    with Shopper(breakable) as client:
        client.base_url = breakable.instances.find("gateway")[0].probe_url + "/api/v1"
        for _ in range(20):
            eventually(lambda: client.get("/cart").status_code == 200)
        yield client


@contextmanager
def stalled(stack, part):
    stack.instances.freeze(part)
    (timer := threading.Timer(STALL, stack.instances.thaw, [part])).start()
    try:
        yield
    finally:
        timer.join()


def test_a_checkout_waits_out_a_stall_of_redis(breakable, staff, shopper):
    sku = staff.new_product()
    with stalled(breakable, "redis"):
        placed = shopper.order({sku: 1})
    assert placed.status_code in (201, 202), placed.text
    shopper.reaches(placed.json()["id"], "paid")


def test_a_change_to_a_cart_waits_out_a_stall_of_redis(breakable, staff, shopper):
    sku = staff.new_product()
    with stalled(breakable, "redis"):
        changed = shopper.put(f"/cart/lines/{sku}", json={"quantity": 2})
    assert changed.is_success, changed.text
    assert [line["quantity"] for line in shopper.get("/cart").json()["lines"]] == [2]


def test_a_page_does_not_wait_for_its_header(breakable):
    with Visitor(breakable) as visitor:
        visitor.add("UMBRELLA")
        with stalled(breakable, "redis"):
            page = visitor.open("/products/UMBRELLA")
    assert (page.status, page.degraded) == (200, "redis")
