"""What a shopper gets while a part is down. tests/chaos kills and freezes the parts themselves."""

import asyncio
import time

import httpx
import pytest

from shop_chassis.faults import Fault
from shop_lab.faults import inject
from tests.clients import eventually


@pytest.fixture
def fail(stack, visitor):
    def fail_calls_to(*targets):
        for target in targets:
            fault = Fault(target=target, error=True, caller="gateway", since=time.time())
            stack.control.switches.add_fault(fault)
        inject(stack, fault)

    yield fail_calls_to
    stack.instances.heal()
    # Each gateway's breakers close only after a few calls have succeeded.
    paths = ["/products/UMBRELLA", "/checkout", "/orders"] * 12
    eventually(lambda: not any(visitor.open(path).degraded for path in paths))


def seen_by_every_gateway(stack, visitor, *paths):
    for gateway in stack.instances.find("gateway"):
        for path in paths:
            assert visitor.get(gateway.probe_url + path).status_code == 200


def degraded(visitor, path, services):
    def page():
        found = visitor.open(path)
        assert found.degraded == services
        return found

    return eventually(page)


@pytest.mark.separate_processes
def test_pages_do_without_pricing_inventory_and_review(stack, visitor, staff, fail):
    known, unseen = staff.new_product(price_minor=55_55), staff.new_product()
    visitor.add(known)
    seen_by_every_gateway(stack, visitor, f"/products/{known}")
    checkout = visitor.open("/checkout")
    fail("pricing", "inventory", "review")

    page = degraded(visitor, f"/products/{known}", "inventory,pricing,review")
    assert page.status == 200
    assert "৳55.55 Last known price" in page.text
    assert "In stock" not in page.text
    assert "Reviews" not in page.text
    assert "Last known price" in degraded(visitor, "/cart", "inventory,pricing").text
    assert degraded(visitor, "/categories", "").status == 200

    # Staff's request has left the price with one gateway. The other has never heard it.
    texts = [
        visitor.get(f"{g.probe_url}/products/{unseen}").text
        for g in stack.instances.find("gateway")
    ]
    assert any("Price coming shortly" in text for text in texts)

    no_total = visitor.open("/checkout")
    assert no_total.status == 503
    assert "/checkout" not in no_total.forms
    assert visitor.pay(checkout).path.startswith("/orders/")  # at the total seen earlier


def test_without_the_catalog_pages_seen_before_still_show(stack, visitor, fail):
    seen_by_every_gateway(stack, visitor, "/", "/categories/fruit", "/products/UMBRELLA")
    fail("catalog")
    assert "Monsoon Umbrella" in degraded(visitor, "/products/UMBRELLA", "catalog").text
    assert degraded(visitor, "/categories/fruit", "catalog").skus
    unseen = degraded(visitor, "/search?q=never+asked+before", "catalog")
    assert (unseen.status, unseen.headers["retry-after"]) == (503, "1")
    assert "Please try again" in unseen.text


def test_without_redis_a_customer_browses_and_stays_signed_in(stack, visitor, stranger, fail):
    visitor.sign_up()
    product, token = visitor.open("/products/UMBRELLA"), visitor.session_cookie.value
    fail("redis")

    page = degraded(visitor, "/products/UMBRELLA", "redis")
    assert page.status == 200
    assert 'href="/sign-in' not in page.html
    assert stranger.open("/products/UMBRELLA").degraded == ""  # no cookie, so no call
    assert [visitor.open(path).status for path in ("/cart", "/account", "/staff")] == [503] * 3
    refused = visitor.submit(product, "/cart/add/UMBRELLA", quantity="3")
    assert refused.status == 503
    assert visitor.session_cookie.value == token

    stack.instances.heal()
    cart = eventually(lambda: (page := visitor.submit(refused, "")).path == "/cart" and page)
    assert cart.forms["/cart/set/UMBRELLA"]["quantity"] == "3"


def test_without_order_and_account_the_same_checkout_can_be_sent_again(stack, visitor, fail):
    visitor.sign_up()
    visitor.add("UMBRELLA")
    fail("order", "account")
    refused = visitor.pay(degraded(visitor, "/checkout", "account"), address="Flat 3B")
    assert (refused.status, refused.degraded) == (503, "account,order")
    assert refused.forms["/checkout"]["address"] == "Flat 3B"

    stack.instances.heal()
    eventually(lambda: visitor.submit(refused, "/checkout").path.startswith("/orders/"))
    eventually(lambda: visitor.open("/orders").html.count("order-row") == 1)


async def test_a_gateway_that_sheds_has_the_edge_hold_browsing_back_and_not_checkout(breakable):
    slots = {"serving.request_slots": 1, "serving.slot_wait": "1ms"}
    breakable.control.change_policy(slots)
    inject(breakable, Fault(target="gateway", delay=0.2, since=0))
    async with httpx.AsyncClient(base_url=breakable.url("shop")) as web:
        flood = [asyncio.create_task(web.get("/")) for _ in range(12)]
        shed = await next(asyncio.as_completed(flood))
        await asyncio.sleep(0.05)
        held_back, checkout = await asyncio.gather(web.get("/"), web.get("/checkout"))
        await asyncio.gather(*flood)
    assert (shed.status_code, shed.headers["retry-after"]) == (503, "1")
    assert held_back.status_code == 503
    assert "very busy, or not answering" in held_back.text  # the edge's own page
    assert checkout.status_code < 500
