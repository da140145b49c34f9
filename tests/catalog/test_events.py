import asyncio
import random

from shop.pricing.v1.events_pb2 import PriceChanged
from tests.catalog.driver import paid


async def test_the_newest_price_wins_in_whatever_order_they_come(catalog):
    await catalog.price({"A": 300}, version=3)
    await catalog.name(A="Tea", B="Salt")
    await catalog.price({"A": 200}, version=2)
    await catalog.hear(*(PriceChanged(sku="B", price_minor=n * 10, version=n) for n in (1, 3, 2)))
    assert await catalog.rows("SELECT * FROM prices ORDER BY sku") == [("A", 300, 3), ("B", 30, 3)]
    assert await catalog.find(min_price_minor=300) == ["A"]
    assert await catalog.find(min_price_minor=30, max_price_minor=30) == ["B"]


async def test_a_product_and_its_price_that_arrive_together_find_each_other(catalog):
    skus = [f"P{n}" for n in range(20)]
    for sku in skus:
        await asyncio.gather(catalog.name(**{sku: "Tea"}), catalog.price({sku: 100}))
    assert await catalog.find(min_price_minor=100) == skus


async def test_bought_together_counts_orders_and_not_units(catalog):
    await catalog.name(TEA="Tea", MILK="Milk", SUGAR="Sugar", SALT="Salt")
    await catalog.hear(
        paid({"TEA": 1, "MILK": 50}), paid({"TEA": 2, "SUGAR": 1}), paid({"SALT": 1})
    )
    await catalog.hear(paid({"SUGAR": 1, "TEA": 1}))
    assert await catalog.companions("TEA") == ["SUGAR", "MILK"]
    assert await catalog.companions("MILK") == ["TEA"]
    assert await catalog.companions("SALT") == await catalog.companions("UNKNOWN") == []


async def test_an_event_applied_twice_shows_in_the_sales(catalog):
    order = paid({"TEA": 3})
    await catalog.hear(order)
    await catalog.hear(order)
    assert await catalog.rows("SELECT * FROM sales") == [("TEA", 6)]


async def test_a_large_order_counts_every_line_and_pairs_only_a_few(catalog):
    await catalog.hear(paid({f"P{n}": 2 for n in range(100)}))
    assert await catalog.rows("SELECT count(*), sum(units) FROM sales") == [(100, 200)]
    assert await catalog.rows("SELECT count(*) FROM pairs") == [(8 * 7,)]


async def test_replicas_count_the_same_products_side_by_side(catalog):
    sample = random.Random(1).sample
    skus = [f"P{n}" for n in range(200)]

    async def replica():
        for _ in range(3):
            await catalog.hear(*(paid(dict.fromkeys(sample(skus, 3), 1)) for _ in range(100)))

    await asyncio.gather(*(replica() for _ in range(4)))
    assert await catalog.rows("SELECT sum(units) FROM sales") == [(1200 * 3,)]
    assert await catalog.rows("SELECT sum(orders) FROM pairs") == [(1200 * 6,)]
