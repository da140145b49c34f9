"""Hands an order's outcome from the saga to the long poll of the request that placed the order.

This works within one process. If another instance's worker takes the order, the request answers
"pending" and the gateway asks again.
"""

import asyncio
from collections.abc import Iterable

from shop.order.v1.order_pb2 import Order
from shop_chassis import long_poll


class Outcomes:
    def __init__(self) -> None:
        self._expected: dict[str, asyncio.Future[Order]] = {}  # by order id

    def expect(self, order_ids: list[str]) -> None:
        def forget() -> None:
            for order_id in order_ids:
                self._expected.pop(order_id, None)

        loop = asyncio.get_running_loop()
        self._expected |= {order_id: loop.create_future() for order_id in order_ids}
        loop.call_later(2 * long_poll.HOLD, forget)

    def publish(self, order: Order) -> None:
        if outcome := self._expected.pop(order.id, None):
            outcome.set_result(order)

    async def wait(self, order_ids: Iterable[str]) -> dict[str, Order | None]:
        """For those that are expected: the decided order, or None if it is still pending."""
        awaited = {each: self._expected[each] for each in order_ids if each in self._expected}
        await long_poll.hold(awaited.values())
        return {each: it.result() if it.done() else None for each, it in awaited.items()}
