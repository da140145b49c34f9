"""Runs each payment of a batch in a task of its own, and holds the batch as a long poll.

The provider takes one order for each request, and may take seconds over any of them. A task that
outlasts the hold is answered as PROCESSING and carries on. A caller that asks this instance again
joins that task (single flight).

A task that fails is answered as UNKNOWN. If a bug fails every task of a batch, the call fails, so
that the caller tries another instance and ejects this one.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context

from opentelemetry.trace import SpanKind

from shop_chassis import long_poll
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import tracing
from shop_chassis.telemetry.logs import log
from shop_payment.domain import Answer, Status, Undecided

Work = Callable[[], Awaitable[Status]]
Batch = Sequence[tuple[str, Work]]  # each order's id, and the work to do for it


class InFlight:
    def __init__(self) -> None:
        self._tasks: dict[tuple[str, str], asyncio.Task[Answer | Exception]] = {}

    async def run(self, action: str, batch: Batch) -> list[Answer]:
        traces, tasks = tracing.batch_parents(), []
        for index, (order_id, work) in enumerate(batch):
            key = action, order_id
            if key not in self._tasks:
                self._tasks[key] = spawn(self._run_one(key, work, traces.get(index, "")), Context())
            tasks.append(self._tasks[key])
        await long_poll.hold(tasks)
        results = [task.result() if task.done() else Undecided.PROCESSING for task in tasks]
        bugs = [each for each in results if isinstance(each, Exception)]
        if bugs and len(bugs) == len(results):
            raise bugs[0]
        return [Undecided.UNKNOWN if isinstance(each, Exception) else each for each in results]

    async def finish(self) -> None:
        await asyncio.gather(*self._tasks.values())

    async def _run_one(self, key: tuple[str, str], work: Work, trace: str) -> Answer | Exception:
        action, order_id = key
        try:
            with tracing.resume(action, trace, SpanKind.INTERNAL):
                return await work()
        except Unavailable:
            return Undecided.UNKNOWN
        except Exception as error:
            log.exception("a payment failed", action=action, order_id=order_id)
            return Undecided.UNKNOWN if isinstance(error, Refused) else error
        finally:
            del self._tasks[key]
