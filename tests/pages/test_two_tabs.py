"""Two checkout forms for one cart."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.clients import charges, eventually, unique


@pytest.fixture(scope="module")
def sku(staff):
    return staff.new_product(available=10_000)


@pytest.fixture
def form(visitor, sku):
    visitor.add(sku)
    return visitor.open("/checkout")


def outcomes(visitor, stack):
    """The ledger's statuses for the visitor's orders, oldest first, once all are decided."""
    eventually(lambda: "Pending" not in visitor.open("/orders").text)
    ids = sorted(re.findall(r'href="/orders/([\w-]+)"', visitor.open("/orders").html))
    return [status for order_id in ids for status, _ in charges(stack, order_id)]


def test_after_a_decline_the_other_tabs_card_is_tried_and_neither_is_tried_twice(
    visitor, stack, form
):
    visitor.pay(form, card="tok_declined")
    assert outcomes(visitor, stack) == ["declined"]
    paid = visitor.pay(form)
    assert paid.path.startswith("/orders/")
    assert visitor.pay(form).path == paid.path
    assert "The card was declined." in visitor.pay(form, card="tok_declined").text
    assert outcomes(visitor, stack) == ["declined", "succeeded"]


def test_after_a_payment_the_other_tabs_details_are_refused_aloud(visitor, stack, form):
    paid = visitor.pay(form, address="<b>Mirpur</b>")
    assert outcomes(visitor, stack) == ["succeeded"]
    for other in {"address": "Sylhet"}, {"email": "mita@example.com"}, {"card": "tok_declined"}:
        page = visitor.pay(form, **{"address": "<b>Mirpur</b>"} | other)
        assert page.status == 409
        assert "already ordered with other details" in page.text
        assert "That order goes to <b>Mirpur</b>, and its receipt to rina@example.com." in page.text
        assert f'href="{paid.path}"' in page.html
    assert outcomes(visitor, stack) == ["succeeded"]


def test_a_tab_from_before_the_coupon_hears_that_the_cart_was_ordered(visitor, staff, form):
    staff.put(f"/staff/coupons/{(code := unique('C').upper())}", json={"percent_off": 10})
    visitor.fill("/cart", "/cart/coupon", coupon=code)
    visitor.pay()
    assert "already ordered with other details" in visitor.pay(form).text


def test_a_tab_with_other_products_is_not_told_that_they_were_ordered(visitor, staff, sku, form):
    visitor.fill("/cart", f"/cart/set/{sku}", quantity="0")
    visitor.add(staff.new_product())
    visitor.pay()
    page = visitor.pay(form)
    assert (page.status, "The cart has changed." in page.text) == (409, True)


def test_tabs_at_the_same_instant_pay_once_and_only_the_winners_are_thanked(visitor, stack, form):
    addresses = ["Mirpur", "Mirpur", "Sylhet", "Sylhet"]
    with ThreadPoolExecutor(4) as threads:
        pages = list(threads.map(lambda each: visitor.pay(form, address=each), addresses))
    assert [page.status for page in pages] in ([200, 200, 409, 409], [409, 409, 200, 200])
    assert all(
        to in page.text for to, page in zip(addresses, pages, strict=True) if page.status == 200
    )
    assert outcomes(visitor, stack) == ["succeeded"]


def test_a_good_card_at_the_same_instant_as_a_bad_one_is_charged_once(visitor, stack, form):
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda card: visitor.pay(form, card=card), ["tok_declined", "tok_ok"]))
    assert outcomes(visitor, stack) in (["declined", "succeeded"], ["succeeded"])
