"""Three times the shop's capacity.

The gateways, services and stores are held to one core. The generator and the edge get the others,
or offering the extra load would itself take the shop's CPU away.
"""

import asyncio
import gc
import json
import os
from time import monotonic

import asyncpg
import psutil
import pytest

from shop_lab.bench.meter import Meter
from shop_lab.traffic.pacing import closed_loop, open_loop
from shop_lab.traffic.samples import Summary
from shop_ops import project
from shop_ops.runtime.local.processes import family

pytestmark = pytest.mark.long

INTERVAL = 10  # seconds
IN_TIME = 1.0
COSTS = json.loads((project.ROOT / "deploy/bench.json").read_bytes())["works"]


def pin(processes, cores):
    for process in processes:
        for thread in process.threads():
            os.sched_setaffinity(thread.id, cores)


@pytest.fixture
def one_core(breakable):
    cores = os.sched_getaffinity(0)
    shop, outside = [], [psutil.Process()]
    for each in breakable.runtime.instances():
        (outside if each.part in ("edge", "mail", "lab") else shop).extend(
            family(psutil.Process(each.pid))
        )
    pin(shop, {min(cores)})
    pin(outside, cores - {min(cores)})
    yield
    for each in breakable.runtime.instances():
        pin(family(psutil.Process(each.pid)), cores)
    os.sched_setaffinity(0, cores)


def goodput(samples, seconds):
    """Complete answers in time, a second: as a count, and weighted by their usual CPU cost.

    A checkout is never shed for a page and costs several, so more of them lower the count.
    """
    good = [s for s in samples if s.status in (200, 201) and not s.degraded and s.seconds < IN_TIME]
    work = sum(COSTS["paid_orders" if s.kind == "checkout" else "browse"]["cpu_ms"] for s in good)
    return len(good) / seconds, work / seconds


async def find_peak(shoppers, load):
    peaks = []
    for connections in 30, 100:
        began = monotonic()
        await closed_loop(load, shoppers.recorder, connections, INTERVAL / 2)
        peaks.append(goodput(shoppers.recorder.select(since=began), monotonic() - began))
    return max(peaks)


async def flood(stack, shoppers, rate, load):
    """Returns the samples, and the megabytes at the end of each interval."""
    meter = Meter({each.name: [each.pid] for each in stack.runtime.instances()})
    began, megabytes = monotonic(), []
    gc.disable()  # a collection would hold up the generator, and be timed as the shop's delay
    offering = asyncio.create_task(open_loop(load, shoppers.recorder, rate, 4 * INTERVAL))
    for _ in range(4):
        await asyncio.sleep(INTERVAL - 1)
        megabytes.append(await asyncio.to_thread(meter.megabytes))
    await offering
    gc.enable()
    return shoppers.recorder.select(since=began), megabytes


@pytest.mark.parametrize("more_of", ["pages", "everything"])
async def test_goodput_holds_at_three_times_capacity(breakable, shoppers, one_core, more_of):
    await shoppers.arrive(guests=2000)
    usual = shoppers.mix({shoppers.browsing(): 19, shoppers.checkout: 1})
    load = (
        shoppers.mix({shoppers.browsing(): 59, shoppers.checkout: 1})
        if more_of == "pages"
        else usual
    )
    peak, peak_work = await find_peak(shoppers, usual)
    samples, megabytes = await flood(breakable, shoppers, 3 * peak, load)
    held, held_work = goodput(samples, 4 * INTERVAL)
    refusals = Summary.of([each for each in samples if not each.answered])
    checkouts = Summary.of([each for each in samples if each.kind == "checkout"])
    print(f"\npeak {peak:.0f}/s, under overload {held:.0f}/s ({held / peak:.0%}), MB {megabytes}")
    print(f"by cost {held_work / peak_work:.0%}\nrefusals {refusals}\ncheckouts {checkouts}")
    await shoppers.verify()

    assert held_work >= 0.8 * peak_work
    assert held >= 0.8 * peak or more_of == "everything"
    assert refusals.statuses.keys() <= {429, 503}
    assert refusals.p99_ms < 500
    assert checkouts.answered >= 0.99 * checkouts.count
    assert megabytes[-1] <= 1.05 * megabytes[0]


async def test_orders_are_paid_as_fast_under_three_times_as_many(breakable, shoppers, one_core):
    """Here the queue fills, so what counts is how many are paid, and not how soon."""
    await shoppers.arrive(guests=2000)
    peak, _ = await find_peak(shoppers, shoppers.checkout)
    connection = await asyncpg.connect(breakable.database_url())
    count = """SELECT count(*) FROM "order".orders WHERE status = 'paid'"""
    before, began = await connection.fetchval(count), monotonic()
    samples, megabytes = await flood(breakable, shoppers, 3 * peak, shoppers.checkout)
    held = (await connection.fetchval(count) - before) / (monotonic() - began)
    await connection.close()
    refusals = Summary.of([each for each in samples if not each.answered])
    print(f"\npeak {peak:.0f}/s, under overload {held:.0f}/s ({held / peak:.0%}), MB {megabytes}")
    print(f"refusals {refusals}")
    await shoppers.verify(backlog_within=120)

    assert held >= 0.8 * peak
    assert refusals.statuses.keys() <= {429, 503}
    assert refusals.slowest_ms < 3000
    assert megabytes[-1] <= 1.05 * megabytes[0]
