"""Lease the orders that are due, and run each one's saga in a task of its own.

So one slow charge holds up no other order. An attempt that gets no answer is retried later, with
exponential backoff and jitter.
"""

import asyncio
import math
import random
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context

from shop_chassis.bucket import TokenBucket
from shop_chassis.calls.dependency import is_retry
from shop_chassis.errors import Unavailable
from shop_chassis.loops import Loop
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import tracing
from shop_chassis.telemetry.logs import log
from shop_order.checkout import Checkout
from shop_order.domain import LeaseLost, Order
from shop_order.policy import OrderPolicy
from shop_order.saga_repository import SagaRepository

FIRST_DELAY, LONGEST_DELAY = 0.2, 8.0  # seconds before another attempt
TICK = 0.05  # seconds between looks for room, while at the limit of concurrency or rate


class Worker:
    def __init__(
        self, repository: SagaRepository, checkout: Checkout, policy: Callable[[], OrderPolicy]
    ) -> None:
        self.loop = Loop("worker", self.run_once, every=1)
        self._repository = repository
        self._checkout = checkout
        self._policy = policy
        self._rate_limit = TokenBucket()
        self._running: dict[asyncio.Task[None], Order] = {}

    async def run_once(self) -> bool:
        rules = self._policy().queue
        room = rules.concurrency - len(self._running)
        if rules.rate != math.inf:
            room = min(room, int(self._rate_limit.level(rules.rate, 1 + 2 * TICK * rules.rate)))
        if room < 1:
            await asyncio.sleep(TICK)
            return True
        orders = await self._repository.claim(room)
        if rules.rate != math.inf:
            self._rate_limit.spend(len(orders))
        for order in orders:
            task = spawn(self._attempt(order), Context())
            self._running[task] = order
            task.add_done_callback(self._running.pop)
        return len(orders) == room

    async def renew_leases(self) -> None:
        if self._running:
            await self._repository.renew(list(self._running.values()))

    async def finish(self) -> None:
        if self._running:
            await asyncio.wait(self._running)

    async def _attempt(self, order: Order) -> None:
        is_retry.set(order.attempt > 1)
        try:
            with tracing.resume("checkout saga", order.traceparent):
                tracing.annotate("order.id", order.id)
                await self._checkout.advance(order)
        except LeaseLost:
            log.info("another worker has taken over", order_id=order.id)
        except Exception as error:
            if not isinstance(error, Unavailable):
                log.exception("an attempt failed", order_id=order.id)
            await self._retry_later(order)

    async def _retry_later(self, order: Order) -> None:
        delay = min(FIRST_DELAY * 2 ** min(order.attempt - 1, 10), LONGEST_DELAY)
        delay *= random.uniform(0.5, 1)
        with suppress(Unavailable):  # then the lease runs out, to the same effect
            await self._repository.postpone(order, delay)
        if delay < 1:  # sooner than the loop's next round
            asyncio.get_running_loop().call_later(delay, self.loop.wake)
