import asyncio
from types import SimpleNamespace

import httpx
from starlette.responses import PlainTextResponse
from structlog.testing import capture_logs

from shop_chassis.admission import Admission, Lane
from shop_chassis.calls.bulkhead import Bulkhead
from shop_chassis.concurrency_limit import AdaptiveConcurrencyLimit
from shop_chassis.errors import Unavailable
from shop_chassis.faults import Faults
from shop_chassis.health import Health
from shop_chassis.http_server import Probes
from shop_ops import policies

DOWN = Unavailable("postgres", "down")


def readiness_after(*checks):
    health, seen = Health(), []
    health.started = True
    for check in checks:
        health.record(check)
        seen.append(health.ready)
        assert health.live
    return seen


def test_readiness_does_not_flap():
    assert all(readiness_after(DOWN, DOWN, None, DOWN, DOWN, None))
    seen = readiness_after(DOWN, DOWN, DOWN, None, DOWN, None, None)
    assert seen == [True, True, False, False, False, False, True]


def test_an_outage_is_logged_once():
    with capture_logs() as logs:
        readiness_after(*[DOWN] * 30, *[None] * 30)
    assert [each["event"] for each in logs] == ["outage began", "outage ended"]


def test_slots_shrink_while_load_makes_the_loop_lag_and_then_grow_back(clock):
    adaptive = AdaptiveConcurrencyLimit(clock)

    def after(steps, **seen):
        for _ in range(steps):
            clock.now += 0.11
            adaptive.observe(**seen, slots=200)
        return adaptive.limit(200)

    assert after(10, lagging=True, in_flight=5) == 200
    assert after(10, lagging=True, in_flight=200) == 32
    assert 32 < after(5, lagging=False, in_flight=32) < 50
    assert after(50, lagging=False, in_flight=32) == 200


async def test_a_queue_takes_in_a_burst_and_then_refuses_at_once():
    slots = Bulkhead()
    assert slots.enter(1)
    burst = [asyncio.create_task(slots.queue(wait=0.1)) for _ in range(2)]
    await asyncio.sleep(0.12)
    late = asyncio.create_task(slots.queue(wait=0.1))
    await asyncio.sleep(0)
    assert late.done() and not late.result()
    slots.leave()
    slots.leave()
    assert await asyncio.gather(*burst) == [True, True]


async def test_a_queue_that_has_moved_slowly_is_kept_short(clock, monkeypatch):
    monkeypatch.setattr("shop_chassis.calls.bulkhead.monotonic", clock)
    slots = Bulkhead()
    assert slots.enter(1)
    for _ in range(300):
        waiting = asyncio.create_task(slots.queue(wait=0.1))
        await asyncio.sleep(0)
        clock.now += 0.01
        slots.leave()
        assert await waiting
    burst = [asyncio.create_task(slots.queue(wait=0.1)) for _ in range(100)]
    await asyncio.sleep(0)
    assert 19 <= sum(not each.done() for each in burst) <= 22
    await asyncio.gather(*burst)


async def test_browsing_is_shed_before_checkout_and_a_probe_never_is():
    finish, entered = asyncio.Event(), asyncio.Semaphore(0)

    async def app(scope, receive, send):
        if scope["path"] == "/slow":
            entered.release()
            await finish.wait()
        await PlainTextResponse("ok")(scope, receive, send)

    changes = {"serving.request_slots": 2, "serving.slot_wait": "1ms"}
    policy = policies.load(policies.changed(policies.default(), changes))
    probes = Probes(lambda: True, lambda: True)
    probes.app = Admission(
        app,
        "gateway",
        SimpleNamespace(policy=policy, faults=Faults("", "")),
        caller="edge",
        lane_of=lambda scope: Lane.CRITICAL if scope["path"] == "/checkout" else Lane.ORDINARY,
    )
    async with httpx.AsyncClient(transport=httpx.ASGITransport(probes), base_url="http://x") as web:
        slow = asyncio.gather(web.get("/slow"), web.get("/slow"))
        await entered.acquire()
        await entered.acquire()
        paths = "/page", "/checkout", "/live", "/ready"
        assert [(await web.get(path)).status_code for path in paths] == [503, 200, 200, 200]
        finish.set()
        await slow
        assert (await web.get("/page")).status_code == 200
