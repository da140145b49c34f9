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
    guest.reaches(guest.order({other: 1}).json()["order_id"], "rejected")


def test_a_product_created_without_stock_has_none(outage, staff):  # noqa: F811
    path = f"/staff/products/{unique('NEW')}"
    with outage("inventory", drop_reply=True):
        assert staff.put(path, **keyed(available=50)).status_code == 503
    created = staff.put(path, **keyed())
    assert (created.status_code, created.json()["available"]) == (201, 0)
