"""A checkout whose answer is lost, and then a change to the cart. The ghee is paid for once."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from shop_chassis.faults import Fault
from shop_lab.faults import inject
from tests.api.members import problem
from tests.clients import charges, eventually, unique
from tests.pages.visitor import DETAILS, Visitor

pytestmark = [pytest.mark.long, pytest.mark.separate_processes]

LOST_REPLY = Fault(target="order", drop_reply=True, caller="gateway", since=0)
NEVER_ARRIVES = Fault(target="order", error=True, caller="gateway", since=0)


@pytest.fixture
def ghee(staff):
    return staff.new_product()


@pytest.fixture(scope="module")
def tea(staff):
    return staff.new_product(available=10_000)


@pytest.fixture
def visitor(breakable):
    with Visitor(breakable) as client:
        yield client


def payment(cart, **changes):
    seen = {"revision": cart["revision"], "expected_total_minor": cart["total_minor"]}
    return DETAILS | seen | {"card": "tok_ok"} | changes


def put(guest, sku):
    return guest.put(f"/cart/lines/{sku}", json={"quantity": 1}).json()


def answered(send):
    """The first answer that is no outage. A breaker stays open for a moment after a heal."""
    return eventually(lambda: (answer := send()).status_code != 503 and answer)


def sold(staff, sku):
    """The statuses of the orders that hold the product, newest first, once all are decided."""

    def statuses():
        orders = answered(lambda: staff.get("/staff/orders")).json()["items"]
        found = [o["status"] for o in orders if sku in [line["sku"] for line in o["lines"]]]
        assert "pending" not in found
        return [found]

    return eventually(statuses, 20)[0]


def cart_page_says(visitor, words):
    return eventually(lambda: words in (page := visitor.open("/cart")).text and page)


@pytest.mark.parametrize("change", ["add", "set", "coupon", "sign-up"])
def test_the_cart_page_settles_a_lost_reply_after_any_change(
    breakable, staff, visitor, ghee, tea, change
):
    cart, form = visitor.add(ghee), visitor.open("/checkout")
    inject(breakable, LOST_REPLY)
    lost = visitor.pay(form)
    assert lost.status == 503
    assert "We do not know yet" in lost.text
    if change == "add":
        visitor.add(tea)
    elif change == "set":
        visitor.submit(cart, f"/cart/set/{ghee}", quantity="3")
    elif change == "coupon":
        staff.put(f"/staff/coupons/{(code := unique('C').upper())}", json={"percent_off": 10})
        visitor.submit(cart, "/cart/coupon", coupon=code)
    else:
        visitor.sign_up()
    breakable.instances.heal()

    page = cart_page_says(visitor, "Your earlier checkout went through.")
    left = {path: form["quantity"] for path, form in page.forms.items() if "quantity" in form}
    expected = {"add": {f"/cart/set/{tea}": "1"}, "set": {f"/cart/set/{ghee}": "2"}}
    assert left == expected.get(change, {})
    (link,) = [each["href"] for each in page.links if each["href"].startswith("/orders/")]
    assert "Thank you!" in visitor.open(link).text
    assert sold(staff, ghee) == ["paid"]


def test_paying_settles_first_and_asks_again(breakable, staff, guest, ghee, tea):
    first = payment(put(guest, ghee))
    inject(breakable, LOST_REPLY)
    assert guest.post("/cart/checkout", json=first).status_code == 503
    both = put(guest, tea)
    assert (len(both["lines"]), both["degraded"]) == (2, ["order"])
    assert guest.post("/cart/checkout", json=payment(both)).status_code == 503
    breakable.instances.heal()

    refused = answered(lambda: guest.post("/cart/checkout", json=payment(both)))
    assert problem(refused) == (409, "cart-changed")
    earlier = refused.json()["earlier_order_id"]
    guest.reaches(earlier, "paid")
    rest = guest.get("/cart").json()
    assert [line["sku"] for line in rest["lines"]] == [tea]
    assert rest["earlier_orders"] == [{"id": earlier, "status": "paid"}]
    assert guest.post("/cart/checkout", json=payment(rest)).is_success
    assert guest.post("/cart/checkout", json=first).json()["id"] == earlier
    assert sold(staff, ghee) == ["paid"]
    assert charges(breakable, earlier) == [("succeeded", 170_00)]


def test_a_checkout_that_never_arrived_does_not_hold_up_the_next(
    breakable, staff, guest, ghee, tea
):
    first = payment(put(guest, ghee))
    inject(breakable, NEVER_ARRIVES)
    assert guest.post("/cart/checkout", json=first).status_code == 503
    both = put(guest, tea)
    breakable.instances.heal()
    assert answered(lambda: guest.post("/cart/checkout", json=payment(both))).is_success
    assert sold(staff, ghee) == ["paid"]


def test_a_request_that_arrives_after_the_settling_makes_no_order(
    breakable, staff, guest, ghee, tea
):
    cart = put(guest, ghee)
    inject(breakable, NEVER_ARRIVES)
    assert guest.post("/cart/checkout", json=payment(cart)).status_code == 503
    breakable.instances.heal()
    put(guest, tea)
    both = eventually(lambda: not (now := guest.get("/cart").json())["degraded"] and now)
    # The very request that the gateway sent, as if the network had held it until now.
    total, key = cart["total_minor"], f"cart-{cart['revision']}"
    late = answered(lambda: guest.order({ghee: 1}, key, expected_total_minor=total))
    assert problem(late) == (422, "key-fenced")
    assert answered(lambda: guest.post("/cart/checkout", json=payment(both))).is_success
    assert sold(staff, ghee) == ["paid"]


def test_a_gateway_that_dies_before_it_updates_the_cart(breakable, staff, visitor, ghee, tea):
    visitor.add(ghee)
    form = visitor.open("/checkout")
    inject(
        breakable, Fault(target="gateway", crash_at="after:order.PlaceOrders", since=time.time())
    )
    assert visitor.pay(form).status >= 500
    breakable.instances.heal()
    visitor.add(tea)
    page = cart_page_says(visitor, "Your earlier checkout went through.")
    assert ghee not in page.text
    assert visitor.pay().path.startswith("/orders/")
    assert sold(staff, ghee) == ["paid"]


def test_redis_failing_when_the_cart_is_to_be_updated(breakable, staff, guest, ghee, tea):
    slow = payment(put(guest, ghee), card="tok_slow")  # its answer takes two seconds
    with ThreadPoolExecutor(1) as thread:
        paying = thread.submit(guest.post, "/cart/checkout", json=slow)
        eventually(lambda: guest.get("/orders").json()["items"])
        breakable.instances.freeze("redis")
        assert paying.result().status_code == 202
    breakable.instances.kill("redis")  # or it would run the update when it thaws
    breakable.instances.heal()
    answered(lambda: guest.put(f"/cart/lines/{tea}", json={"quantity": 1}))
    cart = eventually(lambda: (now := guest.get("/cart").json()).get("earlier_orders") and now)
    assert [line["sku"] for line in cart["lines"]] == [tea]


def test_an_earlier_order_that_is_pending_and_then_rejected_gives_its_lines_back(
    breakable, staff, visitor, ghee
):
    visitor.add(ghee)
    form = visitor.open("/checkout")
    inject(breakable, Fault(target="payment", error=True, since=0))
    inject(breakable, LOST_REPLY.model_copy(update={"until": time.time() + 4}))
    assert visitor.pay(form, card="tok_declined").status == 503
    assert ghee not in cart_page_says(visitor, "which we are still confirming").text
    breakable.instances.heal()
    assert sold(staff, ghee) == ["rejected"]
    assert ghee in cart_page_says(visitor, "could not be completed").text
    assert visitor.pay(form).path.startswith("/orders/")
    assert sold(staff, ghee) == ["paid", "rejected"]


def test_a_checkout_that_made_no_order_is_settled_by_reading_and_can_be_paid_again(
    breakable, staff, guest, ghee
):
    form = payment(put(guest, ghee))
    inject(breakable, NEVER_ARRIVES)
    assert guest.post("/cart/checkout", json=form).status_code == 503
    assert guest.get("/cart").json()["degraded"] == ["order"]
    breakable.instances.heal()
    eventually(lambda: guest.get("/cart").json()["degraded"] == [], 15)
    assert answered(lambda: guest.post("/cart/checkout", json=form)).is_success
    assert sold(staff, ghee) == ["paid"]


@pytest.mark.parametrize("looks_at_the_cart", [False, True])
def test_a_guests_checkout_resent_after_signing_in_is_the_same_order(
    breakable, staff, guest, ghee, looks_at_the_cart
):
    form = payment(put(guest, ghee))
    inject(breakable, LOST_REPLY)
    assert guest.post("/cart/checkout", json=form).status_code == 503
    breakable.instances.heal()
    assert sold(staff, ghee) == ["paid"]
    guest.sign_up()
    if looks_at_the_cart:
        eventually(lambda: guest.get("/cart").json()["earlier_orders"])
    resent = answered(lambda: guest.post("/cart/checkout", json=form))
    assert resent.status_code == 201
    other = answered(lambda: guest.post("/cart/checkout", json=form | {"address": "Sylhet"}))
    assert problem(other) == (409, "already-ordered")
    assert [order["id"] for order in guest.get("/orders").json()["items"]] == [resent.json()["id"]]
