"""A create that stops half way, and another create of the same product before it is resent."""

import time

import pytest

from tests.clients import unique
from tests.faults.test_staff_outages import outage  # noqa: F401
from tests.pages.conftest import clerk  # noqa: F401

pytestmark = [pytest.mark.long, pytest.mark.separate_processes]

PRODUCT = {"name": "Umbrella", "price_minor": 100}


def keyed(**fields):
    return {"json": PRODUCT | fields, "headers": {"idempotency-key": unique("key")}}


def test_a_late_create_in_another_case_leaves_nothing_else_to_order(outage, staff, guest):  # noqa: F811
    sku, first = unique("umbrella"), keyed(available=20)
    with outage("inventory", drop_reply=True):
        assert staff.put(f"/staff/products/{sku}", **first).status_code == 503
    time.sleep(11)  # far longer than any request runs
    assert staff.put(f"/staff/products/{sku.upper()}", **keyed(available=20)).status_code == 201
    resent = staff.put(f"/staff/products/{sku}", **first)
    assert resent.status_code == 200
    (other,) = {sku, sku.upper()} - {resent.json()["sku"]}
    guest.order({other: 1})
    guest.reaches(guest.get("/orders").json()["items"][0]["id"], "rejected")


def test_a_product_created_without_stock_has_none(outage, staff):  # noqa: F811
    path = f"/staff/products/{unique('NEW')}"
    with outage("inventory", drop_reply=True):
        assert staff.put(path, **keyed(available=50)).status_code == 503
    created = staff.put(path, **keyed())
    assert (created.status_code, created.json()["available"]) == (201, 0)


def test_resent_creates_leave_the_stock_of_a_product_made_meanwhile(outage, clerk, staff, guest):  # noqa: F811
    path, first = f"/staff/products/{(sku := unique('NEW'))}", keyed(available=20)
    page = clerk.open(new := "/staff/new-product")
    batch = keyed() | {"json": {"products": {sku: PRODUCT | {"available": 30}}, "keep_stock": True}}
    without_stock = keyed()
    with outage("inventory", error=True):
        assert staff.put(path, **first).status_code == 503
        assert staff.put(path, **without_stock).status_code == 503
        assert staff.put("/staff/products", **batch).status_code == 503
        page = clerk.submit(page, new, sku=sku, name="Form", price="9", available="20")
        assert page.status == 503
    assert staff.put(path, **first).json()["available"] == 20
    guest.buy({sku: 15})
    assert f"There is a product {sku} already." in clerk.submit(page, new).text
    assert staff.put(path, **without_stock).is_success
    assert staff.put("/staff/products", **batch).is_success
    form = clerk.open(path).forms[path]
    assert (form["name"], form["price"], form["available"]) == ("Umbrella", "1.00", "5")
