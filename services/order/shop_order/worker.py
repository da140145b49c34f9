"""Lease the orders that are due, and drive each in a task of its own.

The tasks' steps meet again in batches, so one slow charge holds up no other order.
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
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import tracing
from shop_chassis.telemetry.logs import log
from shop_order.checkout import Checkout
from shop_order.domain import LeaseLost, Order
from shop_order.leases import Leases
from shop_order.policy import OrderPolicy

FIRST_DELAY, LONGEST_DELAY = 0.2, 8.0  # seconds before another attempt
PACE = 0.05  # under a rate limit, this many seconds' worth of orders start together


class Worker:
    def __init__(
        self, leases: Leases, checkout: Checkout, policy: Callable[[], OrderPolicy]
    ) -> None:
        self.wake: Callable[[], None] = lambda: None
        self._leases = leases
        self._checkout = checkout
        self._policy = policy
        self._pace = TokenBucket()
        self._driving: dict[asyncio.Task[None], Order] = {}

    async def run_once(self) -> bool:
        rules = self._policy().queue
        room = rules.concurrency - len(self._driving)
        if rules.rate != math.inf:
            room = min(room, int(self._pace.level(rules.rate, 1 + 2 * PACE * rules.rate)))
        if room < 1:
            await asyncio.sleep(PACE)
            return True
        orders = await self._leases.claim(room)
        if rules.rate != math.inf:
            self._pace.spend(len(orders))
        for order in orders:
            task = spawn(self._drive(order), Context())
            self._driving[task] = order
            task.add_done_callback(self._driving.pop)
        return len(orders) == room

    async def renew_leases(self) -> None:
        if self._driving:
            await self._leases.renew(list(self._driving.values()))

    async def finish(self) -> None:
        if self._driving:
            await asyncio.wait(self._driving)

    async def _drive(self, order: Order) -> None:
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
            await self._try_later(order)

    async def _try_later(self, order: Order) -> None:
        delay = min(FIRST_DELAY * 2 ** min(order.attempt - 1, 10), LONGEST_DELAY)
        delay *= random.uniform(0.5, 1)
        with suppress(Unavailable):  # then the lease runs out, to the same effect
            await self._leases.postpone(order, delay)
        if delay < 1:  # sooner than the next poll
            asyncio.get_running_loop().call_later(delay, self.wake)
