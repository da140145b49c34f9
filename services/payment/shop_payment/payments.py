"""The use cases: charge, void and refund. Each asks the provider, then records its answer.

A crash between the two loses only the record. The caller asks again, and the provider, given the
same idempotency key, repeats its answer and moves no money.
"""

from shop_chassis.calls.dependency import is_retry
from shop_payment.domain import Status
from shop_payment.provider import Provider
from shop_payment.store import Store


class Payments:
    def __init__(self, store: Store, provider: Provider) -> None:
        self._store = store
        self._provider = provider

    async def charge(self, order_id: str, amount: int, card: str, *, asked_before: bool) -> Status:
        # A first request has no record to find, so it skips the read.
        if asked_before and (known := await self._store.status_of(order_id)):
            return known
        is_retry.set(asked_before)
        return await self._store.record(await self._provider.charge(order_id, amount, card))

    async def void(self, order_id: str) -> Status:
        """Prevent any charge of the order. If one came first, its status is the answer."""
        if known := await self._store.status_of(order_id):
            return known
        return await self._store.record(await self._provider.void(order_id))

    async def refund(self, order_id: str) -> Status:
        if await self._store.status_of(order_id) is Status.REFUNDED:
            return Status.REFUNDED
        return await self._store.record(await self._provider.refund(order_id))
