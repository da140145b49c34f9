"""Staff's writes when they are repeated, concurrent, or spelled in another case."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.clients import eventually, unique


def keyed():
    return {"idempotency-key": unique("key")}


def test_a_resent_change_undoes_neither_a_sale_nor_a_later_change(staff, guest):
    path, key = f"/staff/products/{(sku := staff.new_product())}", keyed()
    first = {"name": "First", "price_minor": 100, "available": 20}
    staff.put(path, json=first, headers=key)
    guest.buy({sku: 15})
    staff.put(path, json={"name": "Later", "price_minor": 200})
    again = staff.put(path, json=first, headers=key).json()
    assert (again["name"], again["price_minor"], again["available"]) == ("Later", 200, 5)


def test_a_resent_create_is_still_the_create(staff):
    path, key = f"/staff/products/{unique('NEW')}", keyed()
    new = {"name": "New", "price_minor": 100}
    answers = [staff.put(path, json=new, headers=each).status_code for each in (key, key, keyed())]
    assert answers == [201, 201, 200]


def test_a_resent_coupon_does_not_bring_an_ended_one_back(staff, guest):
    path, key = f"/staff/coupons/{(code := unique('Z'))}", keyed()
    staff.put(path, json={"percent_off": 10}, headers=key)
    staff.put(path, json={"percent_off": 10, "active": False})
    assert staff.put(path, json={"percent_off": 10}, headers=key).status_code == 201
    refused = guest.order({staff.new_product(): 1}, coupon=code)
    assert refused.json()["type"] == "/problems/coupon-not-usable"


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        ("products", {"price_minor": 500}, {"available": 1}),
        ("coupons", {"percent_off": 10}, {"percent_off": 20}),
    ],
)
def test_a_key_cannot_be_used_for_another_body(staff, kind, first, second):
    path, key = f"/staff/{kind}/{staff.new_product()}", keyed()
    assert staff.put(path, json=first, headers=key).is_success
    refused = staff.put(path, json=second, headers=key)
    assert (refused.status_code, refused.json()["type"]) == (422, "/problems/key-reused")


def test_creates_at_once_in_any_case_make_one_product_with_one_writers_fields(staff):
    sku = unique("Race")
    spellings = [sku, sku.upper(), sku.lower(), sku]

    def create(n):
        product = {"name": str(n), "price_minor": n, "available": n}
        put = partial(
            staff.put, f"/staff/products/{spellings[n - 1]}", json=product, headers=keyed()
        )
        return eventually(lambda: (answer := put()).status_code != 503 and answer)

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(create, range(1, 5)))
    assert sorted(each.status_code for each in answers) == [200, 200, 200, 201]
    (stored,) = {each.json()["sku"] for each in answers}

    def is_one_writers():
        product = staff.get(f"/products/{stored}").json()
        return int(product["name"]) == product["price_minor"] == product["available"]

    eventually(is_one_writers)


def test_of_coupon_creates_at_once_one_wins_and_the_others_see_its_terms(staff):
    put = partial(staff.put, f"/staff/coupons/{unique('Z')}", params={"only_new": True})
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: put(json={"percent_off": n}), range(1, 5)))
    assert sorted(each.status_code for each in answers) == [200, 200, 200, 201]
    assert len({each.json()["percent_off"] for each in answers}) == 1


def test_one_request_cannot_name_a_product_twice(staff):
    sku, new = unique("Twice"), {"name": "Twice", "price_minor": 1}
    refused = staff.put("/staff/products", json={"products": {sku: new, sku.upper(): new}})
    assert refused.json()["type"] == "/problems/duplicate-sku"
    assert staff.get(f"/products/{sku}").status_code == 404
