"""Run a drill: for each half, arrange the shop, send the load, take the steps, and put it back."""

import asyncio
from collections.abc import Callable
from time import monotonic

import uvloop

from shop_lab.drills import liveness, tables
from shop_lab.drills.crowd import Crowd, Truths
from shop_lab.drills.format import HALVES, Drill, Setup
from shop_lab.drills.gauges import Gauges
from shop_lab.drills.measures import Record
from shop_lab.drills.stage import Stage
from shop_ops.audit import audit
from shop_ops.errors import ShopError
from shop_ops.stack import Stack

AFTER_LAST_STEP = 1  # seconds of load, should the steps outlast the drill's duration


def run(stage: Stage, drill: Drill, before_half: Callable[[str], None]) -> dict[str, Record]:
    truths: Truths = {}
    if any(stream.unchanged for stream in drill.load.values()):
        stage.arrange(Setup())
        truths = uvloop.run(_learn_truths(stage.stack, drill))
    records = {}
    for half in HALVES:
        before_half(half)
        stage.arrange(drill.setup(half))
        try:
            records[half] = uvloop.run(_half(stage, drill, drill.setup(half), truths))
        except* ShopError as errors:
            raise errors.exceptions[0] from None
    return records


async def _learn_truths(stack: Stack, drill: Drill) -> Truths:
    crowd = Crowd(stack.url("shop"), drill.load, Setup(guests=1))
    await crowd.arrive()
    truths = await crowd.learn_truths()
    crowd.leave()
    return truths


async def _half(stage: Stage, drill: Drill, setup: Setup, truths: Truths) -> Record:
    stack, record = stage.stack, Record()
    crowd, gauges = Crowd(stack.url("shop"), drill.load, setup), Gauges(stack, drill.measures)
    crowd.truths = truths
    await crowd.arrive()
    await tables.execute(stack, setup.sql, crowd.guest_ids)
    await crowd.warm_up()
    await asyncio.gather(*(step.take(stack) for step in setup.timeline if step.at == 0))
    await gauges.open()

    began, stop = monotonic(), asyncio.Event()
    async with asyncio.TaskGroup() as tasks:
        reading = tasks.create_task(gauges.keep_reading())
        running = [tasks.create_task(crowd.run(began, stop))]
        for instance in (each for part in setup.liveness for each in stack.instances.find(part)):
            running.append(tasks.create_task(liveness.keep_alive(stack.runtime, instance, stop)))
        for step in (step for step in setup.timeline if step.at):
            await asyncio.sleep(began + step.at - monotonic())
            record.steps.append((monotonic() - began, str(step)))
            await step.take(stack)
        await asyncio.sleep(max(began + drill.duration - monotonic(), AFTER_LAST_STEP))
        stop.set()
        record.seconds = monotonic() - began
        await asyncio.wait(running)
        crowd.leave()
        await asyncio.to_thread(stage.mend)
        await tables.settle(stack)
        reading.cancel()
    await gauges.close()
    record.answers, record.readings = crowd.answers, gauges.since(began)

    await tables.execute(stack, setup.undo)
    record.breaches = await _breaches(stack)
    await stage.restore_data()
    return record


async def _breaches(stack: Stack) -> list[str]:
    """The invariants hold at every instant, so there is no need to wait for the e-mails."""
    report = await audit(stack.database_url(), wait=0)
    if (report.unfinished or "").startswith("Postgres"):
        raise ShopError(f"The audit could not finish. {report.unfinished}")
    found = {each.invariant: each.detail for each in reversed(report.breaches)}
    return [f"{invariant}: {detail}" for invariant, detail in reversed(found.items())]
