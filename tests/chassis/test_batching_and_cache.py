import asyncio

import pytest

from shop_chassis import deadline
from shop_chassis.batching import Coalescer
from shop_chassis.cache import Cache
from shop_chassis.errors import Invalid, Unavailable


class Doubler:
    def __init__(self):
        self.batches = []
        self.open = asyncio.Event()
        self.open.set()
        self.down = False

    async def __call__(self, items):
        self.batches.append(items)
        await self.open.wait()
        if self.down:
            raise Unavailable("pricing", "down")
        if 13 in items:
            raise Invalid("unlucky", "Not 13.")
        return [2 * item for item in items]


async def test_calls_made_together_share_a_batch_and_keep_their_own_results():
    send = Doubler()
    batcher = Coalescer("doubler", send)
    assert await asyncio.gather(*map(batcher, range(5))) == [0, 2, 4, 6, 8]
    assert send.batches == [[0, 1, 2, 3, 4]]


async def test_a_slow_batch_is_overtaken():
    async def send(items):
        await asyncio.sleep(3600 if "slow" in items else 0)
        return items

    batcher = Coalescer("echo", send)
    slow = asyncio.create_task(batcher("slow"))
    for _ in range(3):  # until its batch has left
        await asyncio.sleep(0)
    assert await asyncio.wait_for(batcher("quick"), 5) == "quick"
    assert slow.cancel()


@pytest.mark.parametrize(
    ("earlier", "overtakes"),
    [([0.2, 0.2, 0.2], False), ([0.2, 0, 0.2], True), ([-0.2, -0.2, -0.2], True)],
    ids=["always slow", "one instance is quick", "failing"],
)
async def test_a_callee_that_is_always_slow_gets_fewer_batches(earlier, overtakes):
    sent = []

    async def send(items):
        """Each item is the seconds to take. A negative one fails after them."""
        sent.append(items)
        await asyncio.sleep(abs(items[0]))
        if items[0] < 0:
            raise Unavailable("order", "timed out")
        return items

    batcher = Coalescer("order", send, batches=4)
    for seconds in earlier:
        await asyncio.gather(batcher(seconds), return_exceptions=True)
    stuck = asyncio.create_task(batcher(3600))
    while [3600] not in sent:
        await asyncio.sleep(0)
    behind = asyncio.create_task(batcher(0.001))
    await asyncio.sleep(0)  # so that its timer is set before ours
    await asyncio.sleep(0.1)
    assert ([0.001] in sent) == overtakes
    assert await asyncio.wait_for(behind, 5) == 0.001, "it waited for the stuck batch"
    assert stuck.cancel()


async def test_one_bad_item_fails_alone():
    results = await asyncio.gather(
        *map(Coalescer("d", Doubler()), range(20)), return_exceptions=True
    )
    assert isinstance(results.pop(13), Invalid)
    assert results == [2 * item for item in range(20) if item != 13]


async def test_each_caller_keeps_its_own_deadline():
    send = Doubler()
    send.open.clear()
    batcher = Coalescer("doubler", send)
    patient = asyncio.create_task(batcher(1))
    with deadline.within(0.01), pytest.raises(Unavailable, match="deadline"):
        await batcher(2)
    send.open.set()
    assert await patient == 2


async def test_a_crowd_that_misses_one_key_loads_it_once(dependency):
    load = Doubler()
    cache = Cache("doubles", dependency(), load)
    found = await asyncio.gather(*(cache.get(4) for _ in range(300)))
    assert {each.value for each in found} == {8}
    assert load.batches == [[4]]


async def test_keys_loaded_together_expire_apart(dependency, clock):
    load = Doubler()
    cache = Cache("doubles", dependency(), load, clock=clock)
    for key in range(100, 200):
        await cache.get(key)
    clock.now += 0.85
    await cache.many(range(100, 200))
    assert 10 < len(load.batches[-1]) < 90


async def test_the_last_known_value_is_served_as_degraded(dependency, clock):
    load = Doubler()
    cache = Cache("doubles", dependency(), load, clock=clock)
    await cache.get(4)
    clock.now += 3600
    load.down = True
    assert [(e.value, e.degraded) for e in await cache.many([4, 5])] == [(8, True), (None, True)]


async def test_without_a_fallback_the_outage_comes_through(dependency):
    load = Doubler()
    load.down = True
    with pytest.raises(Unavailable):
        await Cache("doubles", dependency(fallback=False), load).get(4)


async def test_the_cache_is_bounded(dependency):
    load = Doubler()
    cache = Cache("doubles", dependency(cache={"entries": 3}), load)
    for key in 1, 2, 3, 4, 4, 1:
        await cache.get(key)
    assert load.batches == [[1], [2], [3], [4], [1]]
