"""Three times the shop's capacity.

The gateways, services and stores are held to one core. The generator and the edge get the others,
or offering the extra load would itself take the shop's CPU away.
"""

import asyncio
import os
from time import monotonic

import psutil
import pytest

from shop_lab.bench.meter import Meter
from shop_lab.runtime.local.supervisor import family
from shop_lab.traffic.pacing import at_rate, flat_out
from shop_lab.traffic.samples import Figures

pytestmark = pytest.mark.long

STRETCH = 10  # seconds
GOOD_WITHIN = 1.0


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
    """Whole answers, in time: not degraded, and no order left pending."""
    good = (s.status in (200, 201) and not s.degraded and s.seconds < GOOD_WITHIN for s in samples)
    return sum(good) / seconds


async def test_goodput_holds_at_three_times_capacity(breakable, crowd, one_core):
    await crowd.arrive(guests=2000)
    load, record = crowd.mix({crowd.browsing(): 19, crowd.checkout: 1}), crowd.recorder
    meter = Meter({each.name: [each.pid] for each in breakable.runtime.instances()})
    peak = 0
    for connections in 30, 100:
        began = monotonic()
        await flat_out(connections, STRETCH / 2, load)
        peak = max(peak, goodput(record.select(since=began), monotonic() - began))

    began, megabytes = monotonic(), []
    overload = asyncio.create_task(at_rate(3 * peak, 4 * STRETCH, load))
    for _ in range(4):
        await asyncio.sleep(STRETCH - 1)
        megabytes.append(await asyncio.to_thread(meter.megabytes))
    await overload
    samples = record.select(since=began)
    held = goodput(samples, 4 * STRETCH)
    refusals = Figures.of([each for each in samples if not each.answered])
    checkouts = record.figures("checkout", since=began)
    print(f"\npeak {peak:.0f}/s, under overload {held:.0f}/s ({held / peak:.0%}), MB {megabytes}")
    print(f"all {Figures.of(samples)}\nrefusals {refusals}\ncheckouts {checkouts}")
    await crowd.verify()

    assert held >= 0.8 * peak
    assert refusals.statuses.keys() <= {429, 503}
    assert refusals.p99_ms < 500
    assert checkouts.answered >= 0.99 * checkouts.count
    assert megabytes[-1] <= 1.05 * megabytes[0]
