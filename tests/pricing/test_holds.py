import asyncio
import uuid

import pytest

import shop_pricing
from shop_chassis.events.outbox import Outbox
from shop_pricing.coupons import put_coupon
from shop_pricing.domain import Basket, Coupon, Quote
from shop_pricing.quotes import Quotes
from shop_pricing.store import Store


@pytest.fixture
async def quotes(scratch_database):
    database = await scratch_database(shop_pricing)
    store = Store(database, Outbox(database, lambda: None))
    await store.set_prices({"TEA": 100_00})
    async with database.transaction("test") as connection:
        await put_coupon(connection, Coupon("THREE", 10, 0, 0, 3, True))
    return Quotes(database, store)


async def holds(quotes, order_id):
    outcomes = await quotes.for_orders({order_id: Basket([("TEA", 1)], "THREE")})
    return isinstance(outcomes[order_id], Quote)


def order_ids(count):
    return [str(uuid.uuid4()) for _ in range(count)]


async def test_a_limited_coupon_keeps_its_limit_when_orders_race_and_repeat(quotes):
    orders = order_ids(20)
    results = await asyncio.gather(*(holds(quotes, order) for order in orders * 2))
    assert sum(results[:20]) == 3
    assert results[:20] == results[20:]


async def test_a_release_gives_one_use_back_however_often_it_is_sent(quotes):
    first, *others = order_ids(5)
    assert await holds(quotes, first)
    await asyncio.gather(*(quotes.release([first, first]) for _ in range(3)))
    assert [await holds(quotes, order) for order in others] == [True, True, True, False]


async def test_a_quote_that_arrives_after_its_release_holds_nothing(quotes):
    (order,) = order_ids(1)
    await quotes.release([order])
    assert not await holds(quotes, order)
