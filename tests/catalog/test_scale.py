"""What a search costs on a large catalog: in index entries read, and (`-m long`) in time."""

import statistics
from itertools import product
from time import perf_counter

import pytest

from tests.catalog.driver import Catalog, paid
from tests.catalog.generated import KINDS, SORTS, Generated
from tests.catalog.metered import Metered


async def fill(catalog, generated):
    seconds = []
    for changes, prices in generated.batches():
        await catalog.price(prices)
        started = perf_counter()
        await catalog.put(*changes)
        seconds.append(perf_counter() - started)
    return seconds


async def assert_pages_read_little(catalog, generated):
    listings = [
        {"sort": sort, "category": category, "min_price_minor": lowest}
        for sort, category, lowest in product(SORTS, ["", "bulk"], [None, 1])
    ]
    last_sku = {"words": f"{generated.size - 1:06}"}
    searches = [*listings, last_sku, *({"words": "product", "sort": sort} for sort in SORTS)]
    async with catalog.database.transaction("test", 60) as connection:
        meter = Metered(connection)
        for search in searches:
            before = await meter.entries_read()
            assert (await Catalog(meter).page(page_size=2, **search)).products
            assert await meter.entries_read() - before < 300, search


async def test_a_page_reads_a_few_index_entries_whatever_the_sort_and_filter(catalog):
    generated = Generated(2000)
    await fill(catalog, generated)
    await assert_pages_read_little(catalog, generated)
    await catalog.rows("ANALYZE listings, products, categories")
    await assert_pages_read_little(catalog, generated)


@pytest.mark.long
async def test_search_takes_under_50_ms_among_100_000_products(catalog):
    generated = Generated(100_000)
    seconds = await fill(catalog, generated)
    print(f"\nputting 500 products: median {statistics.median(seconds) * 1000:.0f} ms")
    for lines in 3, 100:
        skus = [f"SKU-{n:06}" for n in range(generated.size)]
        orders = [paid(dict.fromkeys(generated.chance.sample(skus, lines), 1)) for _ in range(500)]
        started = perf_counter()
        await catalog.hear(*orders)
        print(f"counting 500 orders of {lines} lines: {(perf_counter() - started) * 1000:.0f} ms")
    await assert_pages_read_little(catalog, generated)

    slowest = {}
    for kind in KINDS:
        took = []
        for _ in range(200):
            search, started = generated.search(kind), perf_counter()
            await catalog.page(**search)
            took.append((perf_counter() - started) * 1000)
        cuts = statistics.quantiles(took, n=100, method="inclusive")
        print(f"| {kind} | {cuts[49]:.0f} | {cuts[98]:.0f} |")
        slowest[kind] = cuts[98]
    assert max(slowest.values()) < 50, slowest
