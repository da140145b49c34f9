"""Place an order: store it as pending, wake the worker, and wait a moment for the outcome.

Once its one insert has committed, an order will be decided whatever becomes of the request.
Requests that arrive together share that insert.
"""

from collections.abc import Callable

from shop.order.v1.order_pb2 import Placement
from shop_chassis.batching import Coalescer
from shop_order import idempotency
from shop_order.domain import Key, Purchase, Rejection, Status
from shop_order.outcomes import Outcomes
from shop_order.queue import BoundedQueue
from shop_order.sold_out import SoldOutCache


class PlaceOrder:
    def __init__(
        self,
        keys: idempotency.IdempotencyKeys,
        queue: BoundedQueue,
        sold_out: SoldOutCache,
        outcomes: Outcomes,
        wake_worker: Callable[[], None],
    ) -> None:
        self._keys = keys
        self._queue = queue
        self._sold_out = sold_out
        self._outcomes = outcomes
        self._wake_worker = wake_worker
        self._accept = Coalescer("postgres", self._accept_batch, batches=1)

    async def place(self, purchases: list[Purchase]) -> list[Placement]:
        placements = list(await self._accept.many(purchases))
        outcomes = await self._outcomes.wait(each.order.id for each in placements)
        for placement in placements:
            if decided := outcomes.get(placement.order.id):
                placement.order.CopyFrom(decided)
            elif placement.order.id in outcomes:
                placement.backlogged = self._queue.backlogged
        return placements

    async def _accept_batch(self, purchases: list[Purchase]) -> list[Placement]:
        distinct = _deduplicate(purchases)
        admitted, shed = await self._admit(list(distinct.values()))
        new = await self._keys.claim(admitted)
        if new:
            pending = [order.id for order, _ in new.values() if order.status == Status.PENDING]
            self._queue.add(len(pending))
            self._outcomes.expect(pending)
            self._wake_worker()
        # The keys that were shed are looked up too: a replay is answered even by a full queue.
        stored = new | await self._keys.find(distinct.keys() - new.keys())
        return [
            self._queue.shed()
            if each.key in shed and each.key not in stored
            else idempotency.check(each, stored.get(each.key))
            for each in purchases
        ]

    async def _admit(
        self, purchases: list[Purchase]
    ) -> tuple[list[tuple[Purchase, Rejection | None]], set[Key]]:
        """The purchases to store, and the keys of those that the queue has no room for."""
        admitted: list[tuple[Purchase, Rejection | None]] = []
        room, shed = await self._queue.room_for(len(purchases)), set()
        for purchase in purchases:
            if rejection := self._sold_out.rejection(purchase, self._queue.depth):
                admitted.append((purchase, rejection))  # stored as rejected, so it needs no room
            elif room:
                admitted.append((purchase, None))
                room -= 1
            else:
                shed.add(purchase.key)
        return admitted, shed


def _deduplicate(purchases: list[Purchase]) -> dict[Key, Purchase]:
    """The first purchase with each key. A request and its retry may arrive in the same batch."""
    first: dict[Key, Purchase] = {}
    for purchase in purchases:
        first.setdefault(purchase.key, purchase)
    return first
