"""The door of the queue. Accepting an order is one insert, unique on its customer and key.

The queue is bounded, since an order that would wait for minutes is better refused at once. A
replay is answered whatever the queue's depth. With several replicas the bound is approximate:
each learns of the others' orders once a second.
"""

import asyncio
from collections.abc import Callable
from time import monotonic

from shop.order.v1.order_pb2 import Order, Placement, Refusal
from shop_chassis.batching import Coalescer
from shop_chassis.telemetry import metrics
from shop_order.domain import OutOfStock, Purchase, Rejection, Status
from shop_order.policy import OrderPolicy
from shop_order.store import Store

# Seconds that a batch of requests waits for its outcomes. The stragglers' callers ask again.
PATIENCE = 0.1
# In a crowd, an order for a product that has just run out is rejected without queueing.
CROWD, SOLD_OUT_FOR = 100, 1.0

QUEUE_FULL = Placement(
    refusal=Refusal(cause="queue-full", message="Too many orders are waiting. Try again shortly.")
)
KEY_REUSED = Placement(
    refusal=Refusal(cause="key-reused", message="That idempotency key was used for another order.")
)
KEY_FENCED = Placement(
    refusal=Refusal(cause="key-fenced", message="That idempotency key has been given up.")
)


class Intake:
    def __init__(self, store: Store, policy: Callable[[], OrderPolicy]) -> None:
        self.wake_worker: Callable[[], None] = lambda: None
        self._store = store
        self._policy = policy
        self._accept = Coalescer("postgres", self._accept_batch, batches=1)
        self._depth = 0  # counted now and then, and followed in between
        self._sold_out: dict[str, float] = {}  # SKU -> until when
        self._outcomes: dict[str, asyncio.Future[Order]] = {}

    async def place(self, purchases: list[Purchase]) -> list[Placement]:
        placements = list(await self._accept.many(purchases))
        awaited = {
            place: outcome
            for place, placement in enumerate(placements)
            if (outcome := self._outcomes.get(placement.order.id))
        }
        if awaited:
            await asyncio.wait(awaited.values(), timeout=PATIENCE)
        for place, outcome in awaited.items():
            if outcome.done():
                placements[place] = Placement(order=outcome.result())
            else:
                placements[place].backlogged = self._depth > self._policy().queue.concurrency
        return placements

    def decided(self, order: Order) -> None:
        self._depth = max(0, self._depth - 1)
        if outcome := self._outcomes.pop(order.id, None):
            outcome.set_result(order)

    def sold_out(self, sku: str) -> None:
        self._sold_out[sku] = monotonic() + SOLD_OUT_FOR

    async def recount(self) -> None:
        self._sold_out = {sku: at for sku, at in self._sold_out.items() if at > monotonic()}
        self._depth = await self._store.count_pending()
        metrics.backlog.labels("order", "queue").set(self._depth)

    async def _accept_batch(self, purchases: list[Purchase]) -> list[Placement]:
        limit = self._policy().queue.depth
        if self._depth + len(purchases) > limit:
            await self.recount()
        first = {(each.customer_id, each.key): each for each in reversed(purchases)}
        admitted, shed, room = [], set(), limit - self._depth
        for key, purchase in reversed(first.items()):
            rejection = self._hopeless(purchase)
            if rejection or room >= 1:
                admitted.append((purchase, rejection))
                room -= rejection is None
            else:
                shed.add(key)

        new = await self._store.insert(admitted) if admitted else {}
        if new:
            self._watch([order.id for order in new.values() if order.status == Status.PENDING])
            self.wake_worker()
        others = first.keys() - new.keys()
        earlier = await self._store.by_key(others) if others else {}

        placements = []
        for purchase in purchases:
            key = purchase.customer_id, purchase.key
            if key in new:
                order = new[key]
                same = purchase is first[key] or purchase.fingerprint() == first[key].fingerprint()
            elif key in earlier:
                order, fingerprint = earlier[key]
                same = purchase.fingerprint() == fingerprint
            elif key not in shed:
                placements.append(KEY_FENCED)
                continue
            else:
                metrics.shed.labels("order", "queue full").inc()
                placements.append(QUEUE_FULL)
                continue
            placements.append(Placement(order=order) if same else KEY_REUSED)
        return placements

    def _hopeless(self, purchase: Purchase) -> Rejection | None:
        if self._depth >= CROWD:
            for sku in purchase.units:
                if self._sold_out.get(sku, 0) > monotonic():
                    return OutOfStock(sku)
        return None

    def _watch(self, order_ids: list[str]) -> None:
        def forget() -> None:
            for order_id in order_ids:
                self._outcomes.pop(order_id, None)

        loop = asyncio.get_running_loop()
        self._depth += len(order_ids)
        self._outcomes |= {order_id: loop.create_future() for order_id in order_ids}
        loop.call_later(2 * PATIENCE, forget)
