"""Nothing grows under a steady load, once pruning has begun. Run it with `make soak`."""

import asyncio
from time import monotonic

import pytest

from shop_chassis.events.stream import stream_key
from shop_chassis.redis_client import open_redis
from shop_lab.bench.meter import Meter
from shop_lab.postgres import connected
from shop_lab.traffic.pacing import open_loop
from shop_lab.traffic.shoppers import Shoppers
from shop_ops.audit import audit

pytestmark = pytest.mark.long

RATE, MINUTES = 250, 10  # a fifth of the requests are checkouts
PRUNED = '"order".outbox', "notification.inbox", "notification.outgoing", "inventory.changes"


async def sizes(stack, meter):
    async with connected(stack) as connection:
        found = {t: await connection.fetchval(f"SELECT count(*) FROM {t}") for t in PRUNED}
    async with open_redis(stack.redis_url(), None, timeout=5) as redis:
        found["stream"] = await redis.xlen(stream_key("order"))
    return found | {"MiB": await asyncio.to_thread(meter.megabytes)}


async def test_memory_outboxes_and_streams_stay_flat(stack, staff):
    shoppers = Shoppers(stack.url("shop"))
    await shoppers.arrive(guests=2000)
    shoppers.skus = [staff.new_product(available=10**8) for _ in range(100)]
    meter = Meter({each.name: [each.pid] for each in stack.runtime.instances()})
    began, minutes = monotonic(), []
    load = asyncio.create_task(
        open_loop(shoppers.shopping(), shoppers.recorder, RATE, 60 * MINUTES + 5)
    )
    for minute in range(1, MINUTES + 1):
        await asyncio.sleep(began + 60 * minute - monotonic())
        minutes.append(await sizes(stack, meter))
        print(f"\nminute {minute}: {minutes[-1]}", end="")
    await load
    summary, report = shoppers.recorder.summary(), await audit(stack.database_url())
    print(f"\n{summary}\n{report.orders}")

    assert report.ok, report
    assert summary.answered >= 0.999 * summary.count
    early, late = minutes[1:4], minutes[-3:]
    assert max(each["MiB"] for each in late) <= 1.05 * max(each["MiB"] for each in early)
    for name in *PRUNED, "stream":
        assert max(each[name] for each in late) <= 1.5 * max(each[name] for each in early) + 200
