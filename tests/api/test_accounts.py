import re
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import httpx
import pytest

from shop_chassis.faults import Fault
from shop_lab.faults import inject
from tests.api.members import problem, sign_in
from tests.clients import PASSWORD, Shopper, eventually, mail_to, new_email


def ids(client, path, field="id"):
    return [each[field] for each in client.get(path).json()["items"]]


def reset_token(stack, member):
    assert member.post("/password-resets", json={"email": member.email}).status_code == 204
    (mail,) = eventually(lambda: mail_to(stack, member.email))
    return re.search(rf":{member.base_url.port}/reset-password\?token=(\w+)", mail["Text"])[1]


def test_an_address_signs_in_whatever_its_case_and_spaces(member, guest):
    guest.use(sign_in(guest, f" {member.email.title()} "))
    assert guest.get("/account").json() == {"email": member.email, "name": "Rina", "staff": False}


def test_signing_up_says_what_is_wrong_and_never_makes_staff(stack, member, guest):
    def sign_up(**changes):
        usual = {"email": new_email(), "password": PASSWORD, "name": "Rina"}
        return guest.post("/accounts", json=usual | changes)

    assert problem(sign_up(email=member.email.upper())) == (409, "email-taken")
    assert problem(sign_up(email=stack.staff()["email"])) == (409, "email-taken")
    assert problem(sign_up(password="short")) == (422, "password-too-short")
    guest.use(sign_up(staff=True))
    assert problem(guest.get("/staff/orders")) == (403, "not-staff")


def test_signing_out_ends_that_session_alone(member, guest):
    guest.use(sign_in(guest, member.email))
    assert member.delete("/sessions/current").status_code == 204
    assert problem(member.get("/account")) == (401, "not-signed-in")
    assert guest.get("/account").status_code == 200


def test_wrong_passwords_are_throttled_and_whoever_is_signed_in_carries_on(member, stranger):
    unknown = sign_in(stranger, new_email(), "guess")
    assert sign_in(stranger, member.email, "guess").json() == unknown.json()
    assert problem(unknown) == (401, "wrong-credentials")

    answers = (sign_in(stranger, member.email, "guess") for _ in range(15))
    refused = next(each for each in answers if each.status_code != 401)
    assert problem(refused) == (429, "too-many-attempts")
    assert refused.headers["retry-after"] == "6"
    assert member.get("/account").status_code == 200


def test_forty_staff_sign_in_at_once(stack, stranger):
    credentials = stack.staff()
    with ThreadPoolExecutor(40) as threads:
        answers = threads.map(lambda _: sign_in(stranger, **credentials), range(40))
        assert {each.status_code for each in answers} == {201}


def test_a_guests_cart_orders_and_inbox_come_along_at_sign_in(stack, member, guest, sku):
    member.put(f"/cart/lines/{sku}", json={"quantity": 1})
    guest.put(f"/cart/lines/{sku}", json={"quantity": 2})
    order, as_guest = guest.buy({sku: 1}), dict(guest.headers)
    guest.use(sign_in(guest, member.email))

    assert [line["quantity"] for line in member.get("/cart").json()["lines"]] == [3]
    eventually(lambda: ids(guest, "/orders") == [order["id"]])
    eventually(lambda: ids(member, "/notifications", "order_id") == [order["id"]])
    assert problem(guest.get("/orders", headers=as_guest)) == (401, "not-signed-in")


@pytest.mark.separate_processes
def test_orders_come_along_later_if_they_could_not_before_signing_out(
    breakable, member, guest, sku
):
    order = guest.buy({sku: 1})
    breakable.instances.freeze("order")
    guest.use(sign_in(guest, member.email))
    assert guest.delete("/sessions/current").status_code == 204
    breakable.instances.thaw("order")
    with Shopper(breakable, email=member.email, password=PASSWORD) as later:
        eventually(lambda: later.get(f"/orders/{order['id']}").status_code == 200)


@pytest.mark.separate_processes
def test_a_session_and_its_cart_survive_the_gateway_that_made_them(breakable, member, sku):
    first = breakable.instances.find("gateway-1")[0].probe_url + "/api/v1"
    member.use(member.post(first + "/sessions", json={"email": member.email, "password": PASSWORD}))
    member.put(f"{first}/cart/lines/{sku}", json={"quantity": 2})
    breakable.instances.kill("gateway-1")
    assert member.get("/account").json()["email"] == member.email
    assert member.get("/cart").json()["lines"][0]["quantity"] == 2


def test_a_reset_by_mail_changes_the_password_once_and_ends_every_session(stack, member, stranger):
    reset = {"token": reset_token(stack, member), "password": "winter mist"}
    assert member.get("/notifications").json()["items"] == []
    stranger.use(stranger.post("/password-resets/confirm", json=reset))

    assert stranger.get("/account").json()["email"] == member.email
    assert problem(member.get("/account")) == (401, "not-signed-in")
    assert problem(member.post("/password-resets/confirm", json=reset)) == (422, "bad-reset-token")
    assert problem(sign_in(member, member.email)) == (401, "wrong-credentials")
    assert sign_in(member, member.email, "winter mist").status_code == 201


def test_a_reset_that_cannot_end_the_sessions_leaves_its_link_unspent(breakable, member):
    reset = {"token": reset_token(breakable, member), "password": "winter mist"}
    url = f"{breakable.url('shop')}/api/v1/password-resets/confirm"
    inject(breakable, Fault(target="redis", error=True, since=0))
    assert httpx.post(url, json=reset).status_code == 503
    breakable.instances.heal()
    assert eventually(lambda: httpx.post(url, json=reset).is_success)
    assert member.get("/orders").status_code == 401


def test_asking_for_a_reset_does_not_tell_who_has_an_account(member, stranger):
    for email in member.email, new_email():
        answers = [stranger.post("/password-resets", json={"email": email}) for _ in range(4)]
        assert [each.status_code for each in answers] == [204, 204, 204, 429]
        assert problem(answers[-1]) == (429, "too-many-resets")


async def test_no_table_stream_or_log_holds_a_password_or_a_token(stack, member):
    session = member.headers["authorization"].partition(".")[2]
    secrets = [reset_token(stack, member), PASSWORD, session, stack.staff()["password"]]
    connection = await asyncpg.connect(stack.database_url())
    tables = await connection.fetch(
        """SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
           WHERE schemaname IN ('account', 'notification')"""
    )
    await connection.execute("SET bytea_output = 'escape'")
    rows = [await connection.fetch(f"SELECT t::text FROM {table} t") for (table,) in tables]
    await connection.close()
    stored = "".join(text for table in rows for (text,) in table)
    assert "PasswordResetRequested" in stored
    stored += "".join(file.read_text(errors="replace") for file in stack.home.path.glob("logs/*"))
    stored += "".join(f.read_text(errors="replace") for f in stack.home.path.glob("redis/*/*.aof"))
    assert "sessions:" in stored and '"event":"started"' in stored
    assert [secret for secret in secrets if secret in stored] == []


def test_addresses_are_saved_listed_and_deleted(member):
    saved = member.post("/addresses", json={"text": " বাড়ি ১২\r\n<b>Dhaka</b> "})
    assert saved.status_code == 201
    assert saved.json()["text"].endswith("১২\n<b>Dhaka</b>")
    assert member.get("/addresses").json()["items"] == [saved.json()]
    assert member.delete(f"/addresses/{saved.json()['id']}").status_code == 204
    assert ids(member, "/addresses") == []
