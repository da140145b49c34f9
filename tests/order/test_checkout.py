"""The saga through the real API, with the provider's ledger as the witness."""

import asyncio
import time
from collections import Counter

import httpx
import pytest

from shop_chassis.faults import Fault
from shop_lab.faults import inject
from shop_lab.traffic.shoppers import Attempt, Shoppers
from shop_ops.audit import audit
from tests.clients import charges, eventually, order_body, unique


@pytest.fixture
async def shoppers(stack):
    shoppers = Shoppers(stack.url("shop"))
    await shoppers.arrive(guests=500)
    yield shoppers
    shoppers.client.close()


async def until_decided(shoppers, attempt):
    """As a client should: send the same key again until the answer is definite."""
    async with asyncio.timeout(60):
        while (reply := await shoppers.submit(attempt)).status in (0, 202, 429, 503):
            await asyncio.sleep(0.5)
    return reply


async def test_500_shoppers_race_for_50_units(stack, staff, shoppers):
    sku = staff.new_product(available=50)
    attempts = [Attempt(token, "race", order_body({sku: 1})) for token in shoppers.tokens]
    replies = await asyncio.gather(*(until_decided(shoppers, each) for each in attempts))

    told = Counter((r.status, r.json().get("type")) for r in replies)
    assert told == {(201, None): 50, (409, "/problems/out-of-stock"): 450}
    orders = {each.order_id for each in attempts}
    ledger = httpx.get(stack.url("provider") + "/charges").json()["items"]
    charged = [row["order_id"] for row in ledger if row["order_id"] in orders]
    assert sorted(charged) == sorted(each.order_id for each in attempts if each.status == 201)
    eventually(lambda: staff.available(sku) == 0)
    assert (await audit(stack.database_url())).ok


async def test_one_key_sent_20_times_at_once_makes_one_order_and_one_charge(stack, staff, shoppers):
    body = order_body({staff.new_product(): 1})
    attempts = [Attempt(shoppers.tokens[0], "once", body) for _ in range(20)]
    await asyncio.gather(*(until_decided(shoppers, each) for each in attempts))
    ((status, order_id),) = {(each.status, each.order_id) for each in attempts}
    assert status == 201
    assert charges(stack, order_id) == [("succeeded", 17_000)]


async def test_a_limited_coupon_holds_its_limit_under_a_race(staff, shoppers):
    sku, code = staff.new_product(), unique("FEW").upper()
    staff.put(f"/staff/coupons/{code}", json={"percent_off": 50, "max_uses": 5}).raise_for_status()
    attempts = [
        Attempt(t, "coupon", order_body({sku: 1}, coupon=code)) for t in shoppers.tokens[:40]
    ]
    await asyncio.gather(*(until_decided(shoppers, each) for each in attempts))
    assert Counter((a.status, a.total_minor) for a in attempts) == {
        (201, 11_500): 5,
        (422, None): 35,
    }


def test_a_lost_reply_is_one_charge_and_a_paid_order(stack, staff, guest):
    order = guest.buy({staff.new_product(): 1}, card="tok_lost_reply")
    assert charges(stack, order["id"]) == [("succeeded", order["total_minor"])]


def test_a_declined_card_gives_the_stock_and_the_coupon_back(stack, staff, guest):
    sku, code = staff.new_product(available=3), unique("ONE").upper()
    staff.put(f"/staff/coupons/{code}", json={"percent_off": 5, "max_uses": 1}).raise_for_status()
    answer = guest.order({sku: 3}, key="declined", card="tok_declined", coupon=code).json()
    order = guest.reaches(answer.get("order_id") or answer["id"], "rejected")
    assert (
        guest.order({sku: 3}, key="declined", card="tok_declined", coupon=code).status_code == 402
    )
    assert [status for status, _ in charges(stack, order["id"])] == ["declined"]
    eventually(lambda: guest.order({sku: 3}, coupon=code).status_code == 201)


def test_a_key_reused_for_another_order_is_refused(staff, guest):
    sku = staff.new_product()
    guest.buy({sku: 1}, key="mine")
    answer = guest.order({sku: 2}, key="mine")
    assert (answer.status_code, answer.json()["type"]) == (422, "/problems/key-reused")


def test_a_total_other_than_the_one_expected_is_not_charged(stack, staff, guest):
    answer = guest.order({staff.new_product(): 1}, expected_total_minor=16_999).json()
    order = guest.reaches(answer.get("order_id") or answer["id"], "rejected")
    assert order["rejection"]["type"] == "/problems/price-changed"
    assert charges(stack, order["id"]) == []


async def test_a_slow_charge_holds_up_no_other_order(staff, shoppers):
    sku = staff.new_product()
    slow = Attempt(shoppers.tokens[0], "slow", order_body({sku: 1}, card="tok_slow"))
    others = [Attempt(token, "quick", order_body({sku: 1})) for token in shoppers.tokens[1:10]]
    await asyncio.gather(shoppers.submit(slow), *(until_decided(shoppers, each) for each in others))
    assert slow.status == 202
    assert (await until_decided(shoppers, slow)).status == 201


def test_the_first_quote_is_the_one_charged(breakable, staff, guest):
    sku = staff.new_product(price_minor=10_000)
    inject(breakable, Fault(target="inventory", error=True, caller="order", since=time.time()))
    pending = guest.order({sku: 1}).json()
    eventually(lambda: guest.get(f"/orders/{pending['id']}").json()["total_minor"])
    staff.put(f"/staff/products/{sku}", json={"price_minor": 99_000}).raise_for_status()
    breakable.control.switches.clear_faults()
    guest.reaches(pending["id"], "paid")
    assert charges(breakable, pending["id"]) == [("succeeded", 17_000)]


async def test_a_full_queue_stores_nothing_and_still_answers_replays(breakable, staff, shoppers):
    assert (await audit(breakable.database_url())).ok
    breakable.control.change_policy({"queue.depth": 5})
    inject(breakable, Fault(target="payment", error=True, since=time.time()))
    body = order_body({staff.new_product(): 1})
    attempts = [Attempt(token, "queue", body) for token in shoppers.tokens[:20]]
    for _ in range(2):
        await asyncio.gather(*map(shoppers.submit, attempts))
        assert Counter(each.status for each in attempts) == {202: 5, 429: 15}
    refused = next(each for each in attempts if each.status == 429)
    assert (await shoppers.client.send("GET", "/api/v1/orders", None, refused.token)).json()[
        "items"
    ] == []


async def test_a_payment_that_lands_as_its_order_expires(breakable, staff, shoppers):
    """The provider answers after payment has stopped waiting, so each charge races its void."""
    sku = staff.new_product(available=90)
    rules = {"timeout": "150ms", "attempts": 1, "breaker": False, "budget": "off"}
    changes = {f"calls.payment.provider.{rule}": value for rule, value in rules.items()}
    breakable.control.change_policy(changes | {"queue.expire_after": "250ms"})
    attempts = []
    for delay in 0.16, 1.5, 10:  # the charge wins; the void wins; it does on a slow machine too
        inject(breakable, Fault(target="provider", delay=delay, share=0.6, since=time.time()))
        new = [Attempt(shoppers.next_token(), "expiry", order_body({sku: 1})) for _ in range(30)]
        await asyncio.gather(*map(shoppers.submit, new))
        attempts += new
        if delay > 1:
            breakable.control.switches.clear_faults()
            await asyncio.gather(*(until_decided(shoppers, each) for each in attempts))
            if any(each.status == 409 for each in attempts):
                break

    assert {each.status for each in attempts} == {201, 409}
    assert (await audit(breakable.database_url())).ok
    ledger = httpx.get(breakable.url("provider") + "/charges").json()["items"]
    charged = {row["order_id"] for row in ledger if row["status"] == "succeeded"}
    assert all((each.order_id in charged) == (each.status == 201) for each in attempts)


async def test_cancelling_races_shipping_and_one_of_them_wins(stack, staff, shoppers):
    sku = staff.new_product(available=20)
    attempts = [Attempt(token, "both", order_body({sku: 1})) for token in shoppers.tokens[:20]]
    await asyncio.gather(*(until_decided(shoppers, each) for each in attempts))
    staff_token = staff.headers["authorization"].split()[1]

    async def race(attempt):
        path = f"/orders/{attempt.order_id}"
        asks = [(f"{path}/cancel", attempt.token), (f"/staff{path}/ship", staff_token)] * 2
        replies = await asyncio.gather(
            *(shoppers.client.send("POST", f"/api/v1{path}", None, token) for path, token in asks)
        )
        assert [each.status for each in replies] in ([200, 409] * 2, [409, 200] * 2)
        return replies[0].status == 200

    cancelled = [await race(each) for each in attempts]
    assert (await audit(stack.database_url())).ok
    for attempt, refunded in zip(attempts, cancelled, strict=True):
        assert charges(stack, attempt.order_id) == [
            ("refunded" if refunded else "succeeded", 17_000)
        ]
    eventually(lambda: staff.available(sku) == sum(cancelled))
