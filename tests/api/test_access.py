"""Who may do what, and how often."""

import re
import uuid

import pytest

from tests.api.members import Member, problem
from tests.clients import eventually

OPEN_TO_ALL = {
    "GET /products",
    "GET /products/{sku}",
    "GET /products/{sku}/bought-together",
    "GET /products/{sku}/reviews",
    "GET /categories",
    "GET /currencies",
    "POST /sessions",
    "POST /accounts",
    "POST /password-resets",
    "POST /password-resets/confirm",
}


@pytest.fixture
def routes(stack, stranger):
    """Read from the API itself, so that a new route is covered too."""
    paths = stranger.get(stack.url("shop") + "/openapi.json").json()["paths"]
    return {f"{m.upper()} {path.removeprefix('/api/v1')}" for path in paths for m in paths[path]}


def call(client, route):
    return client.request(*re.sub(r"\{\w+\}", str(uuid.uuid4()), route).split())


def test_every_other_route_needs_a_token(routes, stranger):
    assert routes > OPEN_TO_ALL
    for route in routes - OPEN_TO_ALL:
        response = call(stranger, route)
        assert problem(response) == (401, "not-signed-in"), route
        assert response.headers["www-authenticate"] == "Bearer"


def test_every_staff_route_needs_staff(routes, guest, member):
    for_staff = [route for route in routes if " /staff/" in route]
    assert len(for_staff) >= 10
    for route in for_staff:
        for client in guest, member:
            assert problem(call(client, route)) == (403, "not-staff"), route


def test_a_token_works_only_whole_and_for_its_own_customer(guest, member, staff, stranger):
    tokens = [each.headers["authorization"].split()[1] for each in (guest, member, staff)]
    parts = [token.split(".") for token in tokens]
    mixed = [f"{a[0]}.{b[1]}" for a in parts for b in parts if a != b]
    clipped = [token[:-1] for token in tokens] + [f"{who}." for who, _ in parts]
    for token in *mixed, *clipped, "x", f"{parts[0][0]}.ঢাকা":
        response = stranger.get("/orders", headers={"authorization": f"Bearer {token}".encode()})
        assert problem(response) == (401, "not-signed-in"), token


def test_nobody_reads_or_changes_what_is_anothers(stack, member, guest, sku):
    order = member.buy({sku: 1}, key="shared key")
    cart = member.put(f"/cart/lines/{sku}", json={"quantity": 2}).json()
    address = member.post("/addresses", json={"text": "Dhanmondi"}).json()
    (message,) = eventually(lambda: member.get("/notifications").json()["items"])
    payment = {"email": "a@example.com", "address": "Sylhet", "card": "tok_ok"}
    payment |= {"revision": cart["revision"], "expected_total_minor": cart["total_minor"]}

    with Member(stack) as other_member:
        for other in guest, other_member:
            assert problem(other.get(f"/orders/{order['id']}")) == (404, "unknown-order")
            assert problem(other.post(f"/orders/{order['id']}/cancel")) == (404, "unknown-order")
            assert problem(other.post("/cart/checkout", json=payment)) == (409, "cart-changed")
            assert other.delete(f"/cart/lines/{sku}").json()["lines"] == []
            assert other.get("/orders").json()["items"] == []
            assert other.get("/notifications").json()["items"] == []
            other.post("/notifications/read", json={"ids": [message["id"]]})
            assert other.buy({sku: 1}, key="shared key")["id"] != order["id"]
        assert other_member.get("/addresses").json()["items"] == []
        deleting = other_member.delete(f"/addresses/{address['id']}")
        assert problem(deleting) == (404, "unknown-address")

    assert member.get("/orders").json()["items"] == [order]
    assert member.get("/cart").json() == cart
    assert member.get("/addresses").json()["items"] == [address]
    assert member.get("/notifications").json()["items"] == [message]
    assert member.post("/notifications/read", json={"ids": [message["id"]]}).status_code == 204
    assert member.get("/notifications").json()["items"] == [message | {"read": True}]


def test_no_answer_may_be_cached_or_taken_for_a_page(member):
    for response in member.get("/orders"), member.post("/sessions"), member.get("/orders/42"):
        assert response.headers["cache-control"] == "no-store"
        assert response.headers["x-content-type-options"] == "nosniff"


def test_a_customer_past_the_rate_limit_is_refused_and_nobody_else_is(
    breakable, guest, member, staff
):
    policy = breakable.control.switches.policy()
    assert policy["serving"]["customer_rate"] >= 20
    assert {guest.get("/cart").status_code for _ in range(100)} == {200}  # 5 s of 20 a second

    policy["serving"]["customer_rate"] = 1
    breakable.control.use_policy(policy)
    refused = [answer for _ in range(30) if (answer := guest.get("/cart")).is_error]
    assert {problem(each) for each in refused} == {(429, "rate-limited")}
    assert refused[0].headers["retry-after"] == "1"
    assert member.get("/cart").status_code == 200
    assert {staff.get("/cart").status_code for _ in range(30)} == {200}
