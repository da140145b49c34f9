"""Every kind of change shows within 2 s on a gateway that is busy, and so renews its caches."""

import time

import httpx
import pytest

from tests.clients import unique


@pytest.fixture
def shows(stack):
    gateways = [
        httpx.Client(base_url=f"{g.probe_url}/api/v1") for g in stack.instances.find("gateway")
    ]

    def check(change, expected):
        """`expected` gives, for each path, a text that it will hold and does not hold yet."""

        def found():
            return [text in g.get(path).text for g in gateways for path, text in expected.items()]

        warm_at = time.monotonic() + 1.5
        while time.monotonic() < warm_at:
            assert not any(found())
        change()
        late_at = time.monotonic() + 2
        while not all(found()):
            assert time.monotonic() < late_at, found()

    yield check
    for gateway in gateways:
        gateway.close()


def test_a_change_by_staff_shows(shows, staff):
    category, name = unique("aisle"), unique("name")
    sku = staff.new_product(category=category)
    path, listed = f"/products/{sku}", f"/products?category={category}"
    changes = {"name": name, "price_minor": 123_45, "available": 54_321}
    shows(
        lambda: staff.put(f"/staff{path}", json=changes),
        {path: name, f"{path}?a": ":12345,", f"{path}?b": "54321", listed: name},
    )


def test_what_an_order_and_a_review_change_shows(shows, staff, member):
    tea, milk, text = staff.new_product(available=54_321), staff.new_product(), unique("text")
    path = f"/products/{tea}"
    shows(
        lambda: member.put(f"{path}/review", json={"rating": 5, "text": text}),
        {f"{path}/reviews": text},
    )
    shows(
        lambda: member.buy({tea: 1, milk: 1}),
        {path: "54320", f"{path}/bought-together": milk, f"{path}/reviews": '"verified":true'},
    )
