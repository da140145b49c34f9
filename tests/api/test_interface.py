"""The statuses, problem types and paging that docs/extend/api.md promises."""

import re
from pathlib import Path

import pytest

from tests.api.members import problem
from tests.clients import charges, eventually, mail_to, order_body, unique

ROOT = Path(__file__).parents[2]


def test_a_product_has_its_price_before_vat_and_its_unreserved_units(staff, guest):
    sku = staff.new_product(price_minor=12_34, available=5)
    guest.buy({sku: 2})
    eventually(lambda: guest.available(sku) == 3)
    product = guest.get(f"/products/{sku}").json()
    assert (product["name"], product["price_minor"], product["degraded"]) == (sku, 12_34, [])


@pytest.mark.separate_processes
def test_what_is_not_known_is_null_and_never_zero(breakable, staff, guest):
    sku = staff.new_product(price_minor=12_34)
    unseen = {unique("TEST"): {"name": "Never looked at", "price_minor": 1, "available": 1}}
    assert staff.put("/staff/products", json={"products": unseen}).status_code == 200
    guest.put(f"/cart/lines/{sku}", json={"quantity": 1})
    breakable.instances.kill("pricing")

    product = guest.get(f"/products/{next(iter(unseen))}").json()
    assert (product["price_minor"], product["degraded"]) == (None, ["pricing"])
    assert guest.get("/cart").json()["total_minor"] is None
    placed = guest.order({sku: 1})
    order = placed.json()
    assert (placed.status_code, order["status"], order["total_minor"]) == (202, "pending", None)
    assert order["lines"][0]["unit_price_minor"] is None
    breakable.instances.start("pricing")
    guest.reaches(order["id"], "paid")


def test_staff_create_change_and_repeat_a_product(staff, guest):
    path = f"/staff/products/{unique('TEST')}"
    assert problem(staff.put(path, json={"name": "Muri"})) == (422, "incomplete-product")
    whole = {"name": "Muri", "price_minor": 40_00}
    assert [staff.put(path, json=whole).status_code for _ in range(2)] == [201, 200]
    assert staff.put(path, json={"price_minor": 45_00}).json()["name"] == "Muri"
    eventually(lambda: guest.get(path.removeprefix("/staff")).json()["price_minor"] == 45_00)


def test_paging_through_products_gives_each_once(staff, guest):
    category = unique("shelf")
    one = {"name": "Same name", "price_minor": 100, "category": category}
    products = {unique("TEST"): one for _ in range(7)}
    assert staff.put("/staff/products", json={"products": products}).json()["created"] == 7
    listed, cursor = [], ""
    while cursor is not None:
        page = guest.get("/products", params={"category": category, "limit": 3, "cursor": cursor})
        listed.append([each["sku"] for each in page.json()["items"]])
        cursor = page.json()["next_cursor"]
    staff.put("/staff/products", json={"products": {sku: {"category": ""} for sku in products}})
    assert list(map(len, listed)) == [3, 3, 1]
    assert {sku for page in listed for sku in page} == set(products)


def test_orders_come_newest_first_and_twenty_to_a_page(guest, sku):
    placed = [guest.order({sku: 1}).json()["id"] for _ in range(21)]
    first = guest.get("/orders").json()
    second = guest.get("/orders", params={"cursor": first["next_cursor"]}).json()
    assert [each["id"] for each in first["items"] + second["items"]] == placed[::-1]
    assert (len(first["items"]), second["next_cursor"]) == (20, None)


def test_a_replay_answers_for_the_same_order_as_it_stands_now(staff, guest, sku):
    order = guest.buy({sku: 1}, key="mine")
    assert staff.post(f"/staff/orders/{order['id']}/ship").status_code == 200
    replay = guest.order({sku: 1}, key='"mine"')
    assert (replay.status_code, replay.json()) == (201, order | {"status": "shipped"})
    assert replay.headers["location"] == f"/api/v1/orders/{order['id']}"
    assert problem(guest.order({sku: 2}, key="mine")) == (422, "key-reused")
    assert problem(guest.post(f"/orders/{order['id']}/cancel"))[0] == 409


def test_an_order_needs_a_key(guest, sku):
    assert problem(guest.post("/orders", json=order_body({sku: 1}))) == (400, "missing-key")


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"card": "tok_declined"}, (402, "card-declined")),
        ({"expected_total_minor": 1}, (409, "price-changed")),
        ({"coupon": "NO-SUCH-COUPON"}, (422, "unknown-coupon")),
        ({"lines": [{"sku": "NO-SUCH-PRODUCT", "quantity": 1}]}, (422, "unknown-product")),
        ({}, (409, "out-of-stock")),
    ],
)
def test_a_rejected_order_is_a_problem_that_names_it(staff, guest, changes, refusal):
    sku = staff.new_product(available=1 if changes else 0)
    first = guest.order({sku: 1}, key="once", **changes).json()
    order = guest.reaches(first.get("order_id") or first["id"], "rejected")
    replay = guest.order({sku: 1}, key="once", **changes)
    assert (problem(replay), replay.json()["order_id"]) == (refusal, order["id"])
    assert order["rejection"]["type"] == replay.json()["type"]


def test_two_units_at_55_55_agree_in_cart_order_charge_mail_and_refund(stack, staff, member):
    sku = staff.new_product(price_minor=55_55, name="Sylhet tea")
    cart = member.put(f"/cart/lines/{sku}", json={"quantity": 2}).json()
    order = member.buy({sku: 2}, email=member.email)
    for shown in cart, order:
        (line,) = shown["lines"]
        assert (line["unit_price_minor"], line["total_minor"]) == (55_55, 111_10)
        parts = [shown[f"{part}_minor"] for part in ("subtotal", "vat", "delivery", "total")]
        assert parts == [111_10, 11_11, 60_00, 182_21]
    assert charges(stack, order["id"]) == [("succeeded", 182_21)]

    assert member.post(f"/orders/{order['id']}/cancel").status_code == 200
    eventually(lambda: len(mail_to(stack, member.email)) == 2)
    assert charges(stack, order["id"]) == [("refunded", 182_21)]
    mails = {each["Subject"].split()[-1]: each["Text"] for each in mail_to(stack, member.email)}
    assert set(mails) == {"confirmed", "refunded"}
    for text in mails.values():
        assert "Sylhet tea: 2 × ৳55.55 = ৳111.10" in text
        assert re.findall(r"৳([\d.]+\d)", text)[-4:] == ["111.10", "11.11", "60.00", "182.21"]
        assert f":{member.base_url.port}/orders/{order['id']}" in text
    inbox = member.get("/notifications").json()["items"]
    assert ["৳182.21" in each["body"] for each in inbox] == [True, True]


@pytest.mark.parametrize(
    ("request_line", "refusal"),
    [
        ("GET /products/NO-SUCH-PRODUCT", (404, "no-such-product")),
        ("GET /orders/42", (404, "unknown-order")),
        ("GET /orders?cursor=page-2", (422, "bad-cursor")),
        ("GET /nowhere", (404, "not-found")),
        ("PATCH /orders", (405, "method-not-allowed")),
        ("GET /addresses", (403, "account-needed")),
    ],
)
def test_every_failure_is_a_problem(guest, request_line, refusal):
    assert problem(guest.request(*request_line.split())) == refusal


def test_the_manual_lists_every_route(stack, guest):
    manual = (ROOT / "docs/extend/api.md").read_text()
    for path, methods in guest.get(stack.url("shop") + "/openapi.json").json()["paths"].items():
        for method in methods:
            assert f"`{method.upper()} {path.removeprefix('/api/v1')}`" in manual
