"""Placing orders with no worker behind them: idempotency keys, the queue and the sold-out cache."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace
from uuid import uuid4

import pytest

import shop_order
from shop_order import sold_out
from shop_order.domain import Key, Purchase
from shop_order.idempotency import IdempotencyKeys, fingerprint
from shop_order.outcomes import Outcomes
from shop_order.place_order import PlaceOrder
from shop_order.queue import BoundedQueue
from shop_order.store import Store


def purchase(sku="GHEE"):
    key = Key(str(uuid4()), "key")
    return Purchase(key, {sku: 1}, "a@b.c", "Dhaka", "tok_ok", "", None, "en", "")


@pytest.fixture
async def shop(scratch_database):
    database = await scratch_database(shop_order)
    rules = SimpleNamespace(depth=1000, concurrency=512)
    queue = BoundedQueue(Store(database, outbox=None), lambda: SimpleNamespace(queue=rules))
    keys, cache, outcomes = IdempotencyKeys(database), sold_out.SoldOutCache(), Outcomes()
    woken = asyncio.Event()
    place = PlaceOrder(keys, queue, cache, outcomes, woken.set).place
    return SimpleNamespace(
        place=place, keys=keys, rules=rules, sold_out=cache, outcomes=outcomes, woken=woken
    )


def answers(placements):
    return [each.refusal.cause or each.order.status for each in placements]


def test_the_fingerprint_is_the_one_that_released_versions_stored():
    assert fingerprint(purchase()).hex() == "de3017448a4e333ee3f93aacef7010ac"


async def test_one_key_in_one_batch_makes_one_order_and_takes_one_place_in_the_queue(shop):
    shop.rules.depth = 2
    first = purchase()
    placed = await shop.place([first, first, replace(first, address="Sylhet"), purchase()])
    assert answers(placed) == ["pending", "pending", "key-reused", "pending"]
    assert placed[0].order.id == placed[1].order.id != placed[3].order.id
    assert answers(await shop.place([purchase(), first])) == ["queue-full", "pending"]


async def test_a_fence_finds_the_order_or_keeps_it_out_even_in_a_race(shop):
    async def place(purchase):
        return purchase.key in await shop.keys.claim([(purchase, None)])

    async def fence(purchase):
        await shop.keys.fence(purchase.key)
        return purchase.key in await shop.keys.find([purchase.key])

    early, late, *racing = (purchase() for _ in range(22))
    assert (await place(early), await fence(early)) == (True, True)
    assert (await fence(late), await place(late)) == (False, False)
    assert answers(await shop.place([late])) == ["key-fenced"]
    for each in racing:
        placed, found = await asyncio.gather(place(each), fence(each))
        assert placed == found


async def test_a_sold_out_product_is_rejected_on_arrival_only_in_a_long_queue(shop, monkeypatch):
    now = 0
    monkeypatch.setattr(sold_out, "monotonic", lambda: now)
    shop.sold_out.add("GHEE")
    placed = await shop.place([purchase() for _ in range(sold_out.LONG_QUEUE)])
    assert set(answers(placed)) == {"pending"}
    assert answers(await shop.place([purchase(), purchase("TEA")])) == ["rejected", "pending"]
    now = sold_out.TTL
    assert answers(await shop.place([purchase()])) == ["pending"]


async def test_a_request_gets_an_outcome_that_comes_in_time_or_hears_of_the_backlog(
    shop, monkeypatch
):
    monkeypatch.setattr("shop_chassis.long_poll.HOLD", 1)
    shop.rules.concurrency = 1
    quick = purchase()
    placing = asyncio.create_task(shop.place([quick, purchase()]))
    await shop.woken.wait()
    order = (await shop.keys.find([quick.key]))[quick.key].order
    order.status = "paid"
    shop.outcomes.publish(order)
    placed = [(each.order.status, each.backlogged) for each in await placing]
    assert placed == [("paid", False), ("pending", True)]
