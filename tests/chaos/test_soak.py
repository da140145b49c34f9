"""Random kills and freezes under heavy ordering. SOAK_SEED chooses the sequence."""

import asyncio
import os
import random
import shutil
from collections import Counter
from functools import partial
from time import monotonic

import pytest

from tests.chaos.load import UNKNOWN
from tests.clients import Staff, unique

pytestmark = pytest.mark.long

SEED = int(os.environ.get("SOAK_SEED", "1"))
TARGETS = [
    *["order-1", "order-2", "payment", "postgres", "redis"] * 2,
    *["inventory", "pricing", "provider", "notification", "review", "catalog", "account"],
    *["gateway-1", "gateway-2", "mail"],
]
SCARCE_UNITS, COUPON_USES = 300, 150


class ChaosMonkey:
    """Outages overlap: it starts one while earlier targets are still down or starting."""

    def __init__(self, stack):
        self.stack = stack
        self.rng = random.Random(SEED)
        self.done = Counter()
        self._outages = {}

    async def start_outage(self):
        target = self.rng.choice(TARGETS)
        how = self.rng.choice(["kill", "freeze"])
        seconds = self.rng.uniform(0.1, 1.2)
        if target.startswith("order") and how == "freeze" and self.rng.random() < 0.5:
            how, seconds = "freeze past its lease", 8
        if target == "redis" and how == "kill" and self.rng.random() < 0.5:
            how = "kill and empty"
        if target in self._outages:
            await self._outages[target]
        self._outages[target] = asyncio.create_task(self._outage(target, how, seconds))
        await asyncio.sleep(self.rng.uniform(0.5, 2.5))

    async def finish(self):
        await asyncio.gather(*self._outages.values())

    async def _outage(self, target, how, seconds):
        await asyncio.to_thread(
            self.stack.instances.kill if "kill" in how else self.stack.instances.freeze, target
        )
        self.done[target.split("-")[0], how] += 1
        await asyncio.sleep(seconds)
        if how == "kill and empty":
            shutil.rmtree(self.stack.home.path / "redis/appendonlydir")
        await asyncio.to_thread(self.stack.instances.start, target)


@pytest.fixture
def two_workers(breakable):
    breakable.instances.scale("order", 2)
    yield
    breakable.instances.heal()
    breakable.instances.scale("order", 1)


@pytest.mark.parametrize(
    ("outages", "orders"), [(200, 50_000), pytest.param(20, 2000, marks=pytest.mark.short_form)]
)
async def test_nothing_is_lost(breakable, two_workers, shoppers, outages, orders):
    with Staff(breakable) as staff:  # signed in afresh, since an earlier soak has emptied Redis
        scarce, coupon = staff.new_product(available=SCARCE_UNITS), unique("SOAK").upper()
        staff.put(f"/staff/coupons/{coupon}", json={"percent_off": 5, "max_uses": COUPON_USES})
    shoppers.cards = ["tok_ok"] * 92 + ["tok_declined"] * 5 + ["tok_lost_reply"] * 2 + ["tok_slow"]
    load = shoppers.mix(
        {
            shoppers.checkout: 80,
            partial(shoppers.checkout, skus=[scarce]): 1.5,
            partial(shoppers.checkout, coupon=coupon): 1,
            shoppers.cancel: 2,
            shoppers.browsing(): 15,
        }
    )

    def acknowledged():
        return sum(each.status not in (*UNKNOWN, 429) for each in shoppers.attempts)

    monkey, began = ChaosMonkey(breakable), monotonic()
    async with shoppers.sending(load, 260 if outages > 20 else 150):
        while monkey.done.total() < outages or acknowledged() < orders:
            await monkey.start_outage()
        await monkey.finish()
    told, seconds = Counter(each.status for each in shoppers.attempts), monotonic() - began
    await asyncio.to_thread(breakable.instances.heal)
    rows = await shoppers.verify(backlog_within=120)

    ended = Counter(row["rejection_cause"] or row["status"] for row in rows)
    print(f"\n{seconds:.0f} s, {monkey.done.total()} outages: {dict(monkey.done)}")
    print(f"first told: {dict(told)}\nended: {dict(ended)}")
    paid = [row for row in rows if row["status"] == "paid"]
    assert sum(scarce in row["skus"] for row in paid) <= SCARCE_UNITS
    assert sum(row["coupon"] == coupon for row in paid) <= COUPON_USES
    assert "order-expired" not in ended
    if outages > 20:
        hard = ("redis", "kill and empty"), ("order", "freeze past its lease"), ("postgres", "kill")
        assert all(monkey.done[each] for each in hard)
        assert ended["out-of-stock"] and ended["coupon-not-usable"]
