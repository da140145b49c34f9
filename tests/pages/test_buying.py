import json

import pytest

from tests.clients import charges, eventually, unique


def settled(visitor, page, status="paid"):
    """The order's id, once its page shows this status."""
    assert page.path.startswith("/orders/"), page.text
    eventually(lambda: f'data-status="{status}"' in visitor.open(page.path).html)
    return page.path.removeprefix("/orders/")


def refusal(visitor, page):
    """Why an order was rejected. A checkout that could not wait leaves that to the order's page."""
    if page.status != 200:
        return page.text
    settled(visitor, page, "rejected")
    return visitor.open(page.path).text


@pytest.fixture(scope="module")
def sku(staff):
    return staff.new_product(price_minor=55_55, available=10_000)


@pytest.mark.parametrize("typed", [" 2 ", "২"])
def test_a_quantity_may_have_spaces_or_bengali_digits(visitor, sku, typed):
    assert visitor.add(sku, typed).forms[f"/cart/set/{sku}"]["quantity"] == "2"


@pytest.mark.parametrize("typed", ["0", "-1", "1.5", "1,5", "99999999999", "", "²", "9" * 5000])
def test_a_bad_quantity_names_the_limit_and_changes_nothing(visitor, sku, typed):
    action = f"/cart/set/{sku}"
    page = visitor.submit(visitor.add(sku, "3"), action, quantity=typed)
    assert page.status == 422
    assert "a whole number from 1 to 1,000" in page.text
    assert page.forms[action]["quantity"] == typed
    assert visitor.open("/cart").forms[action]["quantity"] == "3"


def test_adding_past_the_limit_names_it(visitor, sku):
    visitor.add(sku, "1,000")
    page = visitor.add(sku)
    assert page.status == 422
    assert "A cart holds 1,000 of one product at most." in page.text


def test_cart_checkout_order_and_charge_agree(visitor, stack, sku):
    bill = "Subtotal ৳111.10 VAT ৳11.11 Delivery ৳60.00 Total ৳182.21"
    assert bill in visitor.add(sku, "2").text
    checkout = visitor.open("/checkout")
    assert bill in checkout.text
    order_id = settled(visitor, visitor.pay(checkout))
    assert f"2 × ৳55.55 ৳111.10 {bill}" in visitor.open(f"/orders/{order_id}").text
    assert charges(stack, order_id) == [("succeeded", 182_21)]
    assert "Your cart is empty" in visitor.open("/cart").text


def test_a_coupon_stays_with_the_cart_until_it_ends(visitor, staff, sku):
    code = unique("C").upper()
    staff.put(f"/staff/coupons/{code}", json={"amount_off_minor": 5_55})
    cart = visitor.add(sku)
    unknown = visitor.submit(cart, "/cart/coupon", coupon="nope")
    assert (unknown.status, unknown.forms["/cart/coupon"]["coupon"]) == (422, "nope")
    assert "There is no coupon NOPE." in unknown.text
    visitor.submit(cart, "/cart/coupon", coupon=f" {code.lower()} ")
    assert "−৳5.55" in visitor.open("/checkout").text

    staff.put(f"/staff/coupons/{code}", json={"amount_off_minor": 5_55, "active": False})
    checkout = visitor.open("/checkout")
    assert f"The coupon {code} has ended." in checkout.text
    assert "Pay ৳121.11" in checkout.text
    settled(visitor, visitor.pay(checkout))


@pytest.mark.parametrize(
    ("terms", "reason"),
    [
        ({"active": False}, "কুপনের মেয়াদ শেষ।"),
        ({"max_uses": 0}, "কুপনটি ফুরিয়ে গেছে।"),
        ({"min_subtotal_minor": 1_000_50}, "কুপনের জন্য অন্তত ৳১,০০০.৫০-এর পণ্য কিনতে হবে।"),
    ],
)
def test_a_bengali_page_says_why_a_coupon_cannot_be_used(visitor, staff, sku, terms, reason):
    code = unique("C").upper()
    staff.put(f"/staff/coupons/{code}", json={"amount_off_minor": 5_55, **terms}).raise_for_status()
    visitor.prefer(language="bn")
    refused = visitor.submit(visitor.add(sku), "/cart/coupon", coupon=code)
    assert f"{code} {reason}" in refused.text


def test_a_bengali_page_names_the_product_that_ran_out(visitor, staff):
    visitor.prefer(language="bn")
    visitor.add(sku := staff.new_product(available=1))
    seen = visitor.open("/checkout")
    staff.buy({sku: 1})
    assert f"{sku} মজুতে নেই" in refusal(visitor, visitor.pay(seen))


def test_a_cart_that_changed_during_checkout_asks_again(visitor, sku):
    visitor.add(sku)
    seen = visitor.open("/checkout")
    visitor.add(sku)
    again = visitor.pay(seen, address="Flat 3B, Mirpur")
    assert again.status == 409
    assert "The cart has changed." in again.text
    assert "Pay ৳182.21" in again.text
    assert again.forms["/checkout"]["address"] == "Flat 3B, Mirpur"
    assert "No orders yet" in visitor.open("/orders").text


def test_a_price_that_changed_during_checkout_is_not_charged(visitor, staff):
    visitor.add(sku := staff.new_product(price_minor=100_00))
    seen = visitor.open("/checkout")
    staff.put(f"/staff/products/{sku}", json={"price_minor": 200_00})
    assert "The total is no longer the one that you saw." in refusal(visitor, visitor.pay(seen))


def test_a_rejected_order_says_why_and_offers_its_lines_back_once(visitor, sku):
    visitor.add(sku, "2")
    assert "The card was declined." in refusal(visitor, visitor.pay(card="tok_declined"))
    (path,) = [a["href"] for a in visitor.open("/orders").links if a["href"].startswith("/orders/")]
    order = visitor.open(path)
    assert "The card was declined. You have not been charged." in order.text
    visitor.post(f"/cart/remove/{sku}", data=order.forms["/preferences"])
    assert "Your cart is empty" in visitor.open("/cart").text
    for _ in range(2):
        cart = visitor.submit(order, f"{path}/reorder")
        assert cart.forms[f"/cart/set/{sku}"]["quantity"] == "2"
    settled(visitor, visitor.pay())


def test_a_mistake_at_checkout_keeps_the_rest_of_the_form(visitor, sku):
    visitor.add(sku)
    page = visitor.pay(email="rina@", address="Line one\r\nLine two", card="tok_slow")
    assert page.status == 422
    assert "This must be an e-mail address" in page.text
    form = page.forms["/checkout"]
    assert (form["address"], form["card"]) == ("Line one\nLine two", "tok_slow")


def test_the_stream_follows_an_order_and_ends_when_it_is_final(visitor, staff, sku):
    visitor.add(sku)
    order_id = settled(visitor, visitor.pay())
    assert visitor.head(f"/orders/{order_id}/events").status_code == 200
    with visitor.stream("GET", f"/orders/{order_id}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line[:7] == "data: {")
        assert next(events)["status"] == "paid"
        staff.post(f"/staff/orders/{order_id}/ship")
        assert [each["status"] for each in events] == ["shipped"]


def test_a_gateway_that_is_stopping_closes_its_streams(visitor, stack, sku):
    visitor.add(sku)
    order_id = settled(visitor, visitor.pay())
    gateway = stack.instances.find("gateway")[0]
    try:
        with visitor.stream("GET", f"{gateway.probe_url}/orders/{order_id}/events") as stream:
            stack.runtime.stop(gateway.name)
            assert stream.read().startswith(b"data: ")  # a stream that was cut off would raise
    finally:
        stack.instances.start(gateway.name)


def test_a_cart_warns_of_too_few_units(visitor, staff):
    assert "Only 12 left" in visitor.add(staff.new_product(available=12), "13").text


def test_a_guests_cart_and_orders_come_along_at_sign_up(visitor, sku):
    visitor.add(sku)
    order_id = settled(visitor, visitor.pay())
    visitor.add(sku, "4")
    visitor.sign_up()
    assert visitor.open("/cart").forms[f"/cart/set/{sku}"]["quantity"] == "4"
    eventually(lambda: order_id in visitor.open("/orders").html)


def test_an_address_saved_at_checkout_is_offered_next_time(visitor, sku):
    visitor.sign_up()
    visitor.add(sku)
    settled(visitor, visitor.pay(address="Flat 3B\r\nMirpur", keep_address="on"))
    visitor.add(sku)
    assert "Flat 3B Mirpur" in visitor.pay(address="").text
    addresses = visitor.open("/addresses")
    (delete,) = [action for action in addresses.forms if action.endswith("/delete")]
    assert "Mirpur" not in visitor.submit(addresses, delete).text
