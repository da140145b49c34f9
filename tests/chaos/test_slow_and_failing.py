import asyncio
from time import monotonic

import pytest

from shop_lab.traffic.shoppers import PAGES
from tests.chaos.load import inject, metric

pytestmark = pytest.mark.long

WINDOW = 5  # seconds


async def test_pages_stay_quick_while_pricing_takes_five_seconds(breakable, shoppers):
    async with shoppers.sending(shoppers.mix({shoppers.browsing(): 19, shoppers.checkout: 1}), 400):
        await inject(breakable, "pricing", delay=5)
        await asyncio.sleep(20)
    await asyncio.to_thread(breakable.instances.heal)
    await shoppers.verify()
    pages = shoppers.recorder.summary(*PAGES)
    print(f"\n{pages}")
    assert pages.degraded > 0.9 * pages.count
    assert pages.answered >= 0.999 * pages.count
    assert pages.p99_ms < 400


@pytest.mark.parametrize(
    "part", ["pricing", "inventory", "catalog", "review", "order", "payment", "provider"]
)
async def test_a_failing_service_is_not_buried_in_retries(breakable, shoppers, part):
    async def calls():
        return await metric(breakable, part, "shop_requests_total")

    async with shoppers.sending(shoppers.shopping(), 200):
        await asyncio.sleep(1)
        first, began = await calls(), monotonic()
        await asyncio.sleep(WINDOW)
        second, switched = await calls(), monotonic()
        await inject(breakable, part, error=True)
        await asyncio.sleep(WINDOW)
        third, ended = await calls(), monotonic()
    await asyncio.to_thread(breakable.instances.heal)
    await shoppers.verify()
    normal, failing = (second - first) / (switched - began), (third - second) / (ended - switched)
    print(f"\n| {part} | {normal:.1f} | {failing:.1f} | {failing / normal:.2f} |")
    assert third > second
    assert failing <= 1.1 * normal
