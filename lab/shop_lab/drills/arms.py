"""Run a drill: for each arm, set the shop up, send the load, run the timeline, and restore."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from time import monotonic

import uvloop

from shop_lab.drills import database, liveness
from shop_lab.drills.fixture import Fixture
from shop_lab.drills.load import DrillShoppers, Expected
from shop_lab.drills.measures import ArmResult
from shop_lab.drills.sampler import Sampler
from shop_lab.drills.schema import ARMS, Drill, Setup
from shop_ops.audit import audit
from shop_ops.errors import ShopError
from shop_ops.stack import Stack

AFTER_LAST_STEP = 1  # seconds of load, if the timeline outlasts the drill's duration


def run(fixture: Fixture, drill: Drill, before_arm: Callable[[str], None]) -> dict[str, ArmResult]:
    expected: Expected = {}
    if any(load.unchanged for load in drill.load.values()):
        fixture.apply(Setup())
        expected = uvloop.run(_read_expected(fixture.stack, drill))
    results = {}
    for arm in ARMS:
        before_arm(arm)
        fixture.apply(drill.setup(arm))
        try:
            results[arm] = uvloop.run(_run_arm(fixture, drill, drill.setup(arm), expected))
        except* ShopError as errors:
            raise errors.exceptions[0] from None
    return results


async def _read_expected(stack: Stack, drill: Drill) -> Expected:
    shoppers = DrillShoppers(stack.url("shop"), drill.load, Setup(guests=1), {})
    with closing(shoppers.client):
        await shoppers.prepare()
        return await shoppers.read_expected()


async def _run_arm(fixture: Fixture, drill: Drill, setup: Setup, expected: Expected) -> ArmResult:
    stack, result = fixture.stack, ArmResult()
    shoppers = DrillShoppers(stack.url("shop"), drill.load, setup, expected)
    sampler = Sampler(stack, drill.measures)
    await shoppers.prepare()
    await database.execute(stack, setup.sql, shoppers.guest_ids)
    await shoppers.warm_up()
    await asyncio.gather(*(step.run(stack) for step in setup.timeline if step.at == 0))
    await sampler.open()

    began, stop = monotonic(), asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        sampling = tasks.create_task(sampler.run())
        running = [tasks.create_task(shoppers.run(stop))]
        for instance in (each for part in setup.liveness for each in stack.instances.find(part)):
            running.append(tasks.create_task(liveness.probe(stack.runtime, instance, stop)))
        for step in (step for step in setup.timeline if step.at):
            await asyncio.sleep(began + step.at - monotonic())
            result.steps.append((monotonic() - began, str(step)))
            await step.run(stack)
        await asyncio.sleep(max(began + drill.duration - monotonic(), AFTER_LAST_STEP))
        stop.set()
        result.seconds = monotonic() - began
        await asyncio.wait(running)
        shoppers.client.close()
        await asyncio.to_thread(fixture.heal)
        await database.settle(stack)
        sampling.cancel()
    await sampler.close()
    result.requests.samples = [s._replace(due=s.due - began) for s in shoppers.recorder.samples]
    result.readings = sampler.since(began)

    await database.execute(stack, setup.undo)
    result.breaches = await _breaches(stack)
    await database.restore(stack, fixture.restore_script)
    return result


async def _breaches(stack: Stack) -> list[str]:
    """The invariants hold at every instant, so there is no need to wait for the e-mails."""
    report = await audit(stack.database_url(), wait=0)
    if (report.unfinished or "").startswith("Postgres"):
        raise ShopError(f"The audit could not finish. {report.unfinished}")
    found = {each.invariant: each.detail for each in reversed(report.breaches)}
    return [f"{invariant}: {detail}" for invariant, detail in reversed(found.items())]
