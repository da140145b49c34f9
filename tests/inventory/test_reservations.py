import asyncio
import random
import uuid

import pytest

import shop_inventory
from shop_inventory.domain import StockChange
from shop_inventory.store import Store


async def available(store, skus):
    return {sku: level.available for sku, level in (await store.levels(skus)).items()}


@pytest.fixture
async def store(scratch_database):
    store = Store(await scratch_database(shop_inventory))
    await store.set_available({"RICE": StockChange(10), "DAL": StockChange(1)})
    return store


@pytest.fixture
def order():
    return str(uuid.uuid4())


async def test_an_order_holds_all_its_lines_or_none(store, order):
    verdict = (await store.reserve({order: {"RICE": 5, "DAL": 2}}))[order]
    assert (verdict.held, verdict.short_sku, verdict.sold_out) == (False, "DAL", False)
    assert await available(store, ["RICE", "DAL"]) == {"RICE": 10, "DAL": 1}


async def test_a_refusal_stands_even_after_a_restock(store, order):
    await store.reserve({order: {"DAL": 2}})
    await store.set_available({"DAL": StockChange(50)})
    assert not (await store.reserve({order: {"DAL": 2}}))[order].held


async def test_reserving_and_releasing_are_safe_to_repeat(store, order):
    await asyncio.gather(*(store.reserve({order: {"RICE": 3}}) for _ in range(5)))
    assert await available(store, ["RICE"]) == {"RICE": 7}
    await asyncio.gather(*(store.release([order]) for _ in range(5)))
    assert await available(store, ["RICE"]) == {"RICE": 10}


async def test_a_reserve_that_arrives_after_its_release_holds_nothing(store, order):
    await store.release([order])
    assert not (await store.reserve({order: {"RICE": 3}}))[order].held
    assert await available(store, ["RICE"]) == {"RICE": 10}


async def test_setting_stock_leaves_reservations_alone(store, order):
    await store.reserve({order: {"RICE": 3}})
    if_new = {"DAL": StockChange(100, only_if_new=True), "SALT": StockChange(4, only_if_new=True)}
    await store.set_available({"RICE": StockChange(100), **if_new})
    await store.release([order])
    assert await available(store, ["RICE", "DAL", "SALT"]) == {"RICE": 103, "DAL": 1, "SALT": 4}


async def test_orders_that_name_products_in_any_order_never_deadlock(store):
    skus, shuffled = list("ABCDEFGH"), random.Random(1)
    await store.set_available(dict.fromkeys(skus, StockChange(40)))
    orders = [{str(uuid.uuid4()): dict.fromkeys(shuffled.sample(skus, 8), 1)} for _ in range(60)]
    answers = await asyncio.gather(*map(store.reserve, orders))
    assert sum(verdict.held for answer in answers for verdict in answer.values()) == 40
