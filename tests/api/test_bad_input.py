"""Bad input gets a 4xx that names the cause, and harms nobody else."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from shop_gateway.fields import BODY_BYTES
from tests.api.members import problem
from tests.clients import PASSWORD, eventually, mail_to, new_email, order_body, unique

JSON = {"content-type": "application/json", "idempotency-key": "a key"}


def send(client, request_line, body):
    """Unlike httpx, this can write a lone surrogate, or NaN."""
    return client.request(*request_line.split(), content=json.dumps(body), headers=JSON)


@pytest.mark.parametrize("quantity", [0, -1, 1.5, 1001, 99999999999, 1e400, True, "2", None])
def test_a_bad_quantity_is_told_the_limit(guest, sku, quantity):
    for response in (
        send(guest, "POST /orders", order_body({sku: quantity})),
        send(guest, f"PUT /cart/lines/{sku}", {"quantity": quantity}),
    ):
        assert problem(response) == (422, "invalid-input")
        assert "quantity: must be a whole number from 1 to 1,000" in response.json()["detail"]
    assert guest.get("/orders").json()["items"] == guest.get("/cart").json()["lines"] == []


def test_lines_of_one_product_are_added_up_within_the_same_limit(guest, sku):
    def lines(*quantities):
        return [{"sku": sku, "quantity": each} for each in quantities]

    assert [line["quantity"] for line in guest.buy({}, lines=lines(1, 2.0))["lines"]] == [3]
    assert "1 to 1,000" in guest.order({}, lines=lines(1000, 1)).json()["detail"]
    assert "at most 100 " in guest.order({}, lines=lines(*[1] * 101)).json()["detail"]


@pytest.mark.parametrize("text", ["%00", "%c1", "%", "%27", "%22", "%5C", "%ed%a0%80", "%26%7C!:*"])
def test_odd_bytes_in_a_url_get_a_normal_answer_or_a_4xx(member, text):
    queries = "/products?q=", "/products?category=", "/products?cursor=", "/cart?coupon="
    cursors = "/orders?cursor=", "/notifications?cursor="
    for start in *queries, *cursors, "/products/", "/orders/":
        response = member.get(start + text)
        assert response.status_code in (200, 400, 404, 422), (start, response.text)


@pytest.mark.parametrize("text", ["a\0b", "a\ud800b", "\x1b[2J", "x" * 2001])
def test_text_that_cannot_be_stored_is_refused_by_the_name_of_its_field(staff, member, sku, text):
    account = {"email": new_email(), "password": PASSWORD, "name": "Rina"}
    for client, request_line, body, names in (
        (member, "POST /orders", order_body({sku: 1}), ["address", "email", "coupon", "card"]),
        (member, "POST /accounts", account, ["name", "email"]),
        (member, "POST /addresses", {}, ["text"]),
        (member, f"PUT /products/{sku}/review", {"rating": 5}, ["text"]),
        (member, "POST /password-resets/confirm", {"password": PASSWORD}, ["token"]),
        (staff, f"PUT /staff/products/{sku}", {}, ["name", "category", "description", "picture"]),
    ):
        for name in names:
            response = send(client, request_line, body | {name: text})
            assert problem(response) == (422, "invalid-input")
            assert [each["field"] for each in response.json()["errors"]] == [name]
    assert problem(send(staff, f"PUT /staff/products/{sku}", {text: 1}))[0] == 422
    assert problem(send(staff, "PUT /staff/products", {"products": {text: {}}}))[0] == 422


@pytest.mark.parametrize("password", ["a\0b", "a\ud800b", "x" * 201, 12345678])
def test_an_odd_password_is_refused_and_never_repeated(stranger, password):
    response = send(stranger, "POST /sessions", {"email": new_email(), "password": password})
    assert problem(response)[0] in (401, 422)
    assert json.dumps(password).strip('"') not in response.text


def test_text_that_normalising_makes_longer_is_kept_whole_or_told_the_limit(staff, member):
    letter, normal = "\u09df", "\u09af\u09bc"
    sku = staff.new_product(name=letter * 100, category=letter * 100, description=letter * 1000)
    assert member.buy({sku: 1}, address=letter * 250)["address"] == normal * 250
    # What is stored must be within the limit too, or it could not be sent back.
    saved = member.post("/addresses", json={"text": letter * 251})
    assert "at most 500 characters" in saved.json()["detail"]
    assert member.get("/products", params={"q": letter * 100}).status_code == 200
    staff.put(f"/staff/products/{sku}", json={"name": sku, "category": "", "description": ""})


@pytest.mark.parametrize(
    "body",
    [b"{", b"\xff\xfe\xc1", b"[" * 100_000, b'{"a":' * 20_000, b'{"email":' + b"9" * 9000 + b"}"],
    ids=["cut short", "not UTF-8", "deep lists", "deep objects", "endless number"],
)
def test_a_body_that_is_no_json_is_told_so(guest, body):
    response = guest.post("/orders", content=body, headers=JSON)
    assert problem(response) == (422, "malformed-body")


def test_a_misspelt_sign_in_does_not_pass_for_a_guest(stranger):
    response = stranger.post("/sessions", json={"user": "rina@example.com", "pass": PASSWORD})
    assert problem(response) == (422, "invalid-input")


def test_too_many_products_are_counted_before_they_are_checked(staff):
    response = staff.put("/staff/products", json={"products": dict.fromkeys(range(101))})
    assert response.json()["detail"] == "products: must hold 100 products at most"


def test_json_sent_as_a_form_is_told_the_content_type(guest):
    as_curl_does = {"content-type": "application/x-www-form-urlencoded"}
    response = guest.post("/sessions", content=b"{}", headers=as_curl_does)
    assert problem(response) == (422, "malformed-body")
    assert "Content-Type: application/json" in response.json()["detail"]


@pytest.mark.parametrize("framing", [bytes, lambda body: iter([body[:9], body[9:]])])
def test_a_body_is_refused_from_one_byte_past_the_limit(guest, framing):
    def post(size):
        return guest.post("/sessions", content=framing(b"{}".ljust(size)), headers=JSON)

    assert post(BODY_BYTES).status_code == 201
    assert problem(post(BODY_BYTES + 1)) == (413, "body-too-large")
    assert problem(post(20 * BODY_BYTES)) == (413, "body-too-large")


def test_a_customers_text_stays_text_in_an_email(stack, guest, sku):
    email, address = new_email(), "Dhaka\nBcc: other@example.com\n.\n<script>{total}</script>"
    refused = guest.order({sku: 1}, email=f"{email}\r\nBcc: other@example.com")
    assert problem(refused) == (422, "invalid-input")
    guest.buy({sku: 1}, email=email, address=address, language="bn")
    (mail,) = eventually(lambda: mail_to(stack, email))
    assert (mail["Bcc"], mail["HTML"]) == ([], "")
    assert address in mail["Text"].replace("\r\n", "\n")
    assert mail["Subject"].endswith("নিশ্চিত হয়েছে")


def failed_calls(stack):
    """The gateways' counts of calls that failed. Only these can open a breaker."""
    pages = [
        httpx.get(each.probe_url + "/metrics").text for each in stack.instances.find("gateway")
    ]
    counts = re.findall(r"^\w*calls_total\{.*", "".join(pages), re.M)
    assert any('outcome="refused"' in line for line in counts)
    return [line for line in counts if 'outcome="failed"' in line]


def test_bad_requests_fail_neither_their_batch_nor_a_breaker(breakable, staff, sku):
    # With long timeouts only the bad requests can fail a call, however slow the machine is.
    patient = dict.fromkeys(
        ["calls.any.any.timeout", "calls.any.any.try_timeout", "serving.read_timeout"], "10s"
    )
    breakable.control.change_policy(patient)
    used = unique("key")
    staff.buy({sku: 1}, key=used)
    expected = {
        (lambda: staff.order({sku: 1})): {201, 202},
        (lambda: staff.order({sku: 2}, key=used)): {422},
        (lambda: staff.order({"NO-SUCH-PRODUCT": 1})): {422, 202},
        (lambda: staff.order({sku: 1}, coupon="NO-SUCH-COUPON")): {422, 202},
        (lambda: staff.get("/products", params={"q": unique("rice")})): {200},
        (lambda: staff.get("/products", params={"cursor": unique("x")})): {422},
        (lambda: staff.get(f"/products/{sku}/reviews", params={"cursor": unique("x")})): {422},
        (lambda: staff.get("/notifications", params={"cursor": unique("x")})): {422},
    }
    staff.get("/notifications?cursor=x")
    before, requests = failed_calls(breakable), list(expected) * 10
    with ThreadPoolExecutor(16) as threads:
        for request, response in zip(requests, threads.map(lambda r: r(), requests), strict=True):
            assert response.status_code in expected[request], response.text
    assert failed_calls(breakable) == before
