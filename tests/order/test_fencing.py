import asyncio
from uuid import uuid4

import pytest

import shop_order
from shop_order.domain import Purchase
from shop_order.store import Store


@pytest.fixture
async def store(scratch_database):
    return Store(await scratch_database(shop_order), outbox=None)


async def place(store, key):
    purchase = Purchase(*key, {"GHEE": 1}, "a@b.c", "Dhaka", "tok_ok", "", None, "en", "")
    return key in await store.insert([(purchase, None)])


async def fence(store, key):
    await store.fence(key)
    return key in await store.by_key([key])


async def test_a_fence_finds_the_order_or_keeps_it_out_even_in_a_race(store):
    early, late, *racing = ((str(uuid4()), "key") for _ in range(22))
    assert (await place(store, early), await fence(store, early)) == (True, True)
    assert (await fence(store, late), await place(store, late)) == (False, False)
    for key in racing:
        placed, found = await asyncio.gather(place(store, key), fence(store, key))
        assert placed == found
