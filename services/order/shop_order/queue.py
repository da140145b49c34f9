"""The bounded queue of pending orders: one that would wait for minutes is refused at once.

The queue itself is the `orders` table. Its depth is counted once a second, and adjusted in memory
in between. So with several instances the bound is approximate.
"""

from collections.abc import Callable

from shop.order.v1.order_pb2 import Order, Placement, Refusal
from shop_chassis.telemetry import metrics
from shop_order.policy import OrderPolicy
from shop_order.store import Store

QUEUE_FULL = Refusal(cause="queue-full", message="Too many orders are waiting. Try again shortly.")


class BoundedQueue:
    def __init__(self, store: Store, policy: Callable[[], OrderPolicy]) -> None:
        self._store = store
        self._policy = policy
        self.depth = 0

    @property
    def backlogged(self) -> bool:
        """Whether more orders are pending than a worker runs at once."""
        return self.depth > self._policy().queue.concurrency

    async def room_for(self, wanted: int) -> int:
        """How many of the wanted orders fit. It counts afresh before it leaves any out."""
        limit = self._policy().queue.depth
        if self.depth + wanted > limit:
            await self.recount()
        return int(max(0, min(wanted, limit - self.depth)))

    def add(self, count: int) -> None:
        self.depth += count

    def remove(self, _decided: Order) -> None:
        self.depth = max(0, self.depth - 1)

    async def recount(self) -> None:
        self.depth = await self._store.count_pending()
        metrics.backlog.labels("order", "queue").set(self.depth)

    def shed(self) -> Placement:
        metrics.shed.labels("order", "queue full").inc()
        return Placement(refusal=QUEUE_FULL)
