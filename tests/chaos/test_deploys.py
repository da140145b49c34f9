import asyncio
import shutil
from pathlib import Path

import pytest

import shop_pricing
from shop_ops import topology
from tests.chaos.load import metric, pids
from tests.clients import unique

pytestmark = pytest.mark.long

ROLLED = [
    pytest.param(name, marks=[pytest.mark.short_form] * (name in ("gateway", "order")))
    for name, part in topology.parts().items()
    if part.scalable
]


def failures(shoppers, *kinds):
    return [s for s in shoppers.recorder.select(*kinds) if not s.answered or s.degraded]


def everything(shoppers):
    """Load that reaches every service."""

    async def inbox():
        return await shoppers.send("inbox", "/api/v1/notifications", shoppers.next_token())

    async def reset():
        body = {"email": f"{unique('nobody')}@example.com"}  # resets for one address are throttled
        return await shoppers.send("reset", "/api/v1/password-resets", method="POST", body=body)

    return shoppers.mix({shoppers.shopping(): 18, inbox: 1, reset: 1})


@pytest.mark.parametrize("part", ROLLED)
async def test_a_roll_fails_no_request(breakable, shoppers, part):
    before = pids(breakable)
    async with shoppers.sending(everything(shoppers), 100):
        await asyncio.to_thread(breakable.instances.roll, part)
        await asyncio.sleep(1)
    await shoppers.verify()
    print(f"\n{part}: {shoppers.recorder.summary()}")
    assert failures(shoppers) == []
    replaced = {name for name, pid in pids(breakable).items() if pid != before[name]}
    assert replaced == {each.name for each in breakable.instances.find(part)}


@pytest.mark.parametrize("part", ["catalog", "pricing", "inventory", "review", "order", "gateway"])
async def test_killing_one_of_two_replicas_fails_no_read(breakable, shoppers, part):
    await asyncio.to_thread(breakable.instances.scale, part, 2)
    try:
        async with shoppers.sending(shoppers.shopping(), 150):
            await asyncio.sleep(2)
            assert await metric(breakable, f"{part}-2", "shop_requests_total") > 0
            await asyncio.to_thread(breakable.instances.kill, f"{part}-1")
            await asyncio.sleep(4)
    finally:
        await asyncio.to_thread(breakable.instances.start, part)
        await asyncio.to_thread(breakable.instances.scale, part, topology.parts()[part].replicas)
    await shoppers.verify()
    assert [each for each in failures(shoppers) if each.kind != "checkout"] == []


async def test_a_drained_replica_gets_no_calls_until_it_is_started(breakable, shoppers):
    async def served():
        return await metric(breakable, "gateway-1", "shop_requests_total")

    async with shoppers.sending(shoppers.shopping(), 100):
        await asyncio.to_thread(breakable.instances.drain, "gateway-1")
        await asyncio.sleep(1)
        drained = await served()
        await asyncio.sleep(1)
        assert await served() == drained
        await asyncio.to_thread(breakable.instances.start, "gateway-1")
        await asyncio.sleep(1)
        assert await served() > drained
    assert failures(shoppers) == []


@pytest.fixture
def pricing_rules(breakable, tmp_path):
    """Pricing runs from a copy of its source. This is the copy's domain.py."""
    copy = shutil.copytree(Path(shop_pricing.__file__).parent, tmp_path / "shop_pricing")
    with breakable.home.changing_state() as state:
        state.environment["pricing"] = {"PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    breakable.up(port=0)
    yield copy / "domain.py"
    with breakable.home.changing_state() as state:
        del state.environment["pricing"]
    breakable.up(port=0)


async def test_pricing_is_deployed_alone_and_rolled_back(breakable, pricing_rules, shoppers, staff):
    sku, original, before = staff.new_product(100_00), pricing_rules.read_text(), pids(breakable)
    totals = []
    async with shoppers.sending(shoppers.shopping(), 100):
        for source in original.replace("VAT_PERCENT = 10", "VAT_PERCENT = 15"), original:
            pricing_rules.write_text(source)
            await asyncio.to_thread(breakable.instances.roll, "pricing")
            totals.append((await asyncio.to_thread(staff.buy, {sku: 1}))["total_minor"])
    await shoppers.verify()
    assert totals == [175_00, 170_00]
    assert failures(shoppers) == []
    assert {name for name, pid in pids(breakable).items() if pid != before[name]} == {"pricing-1"}
