"""The checkout saga: quote, reserve, charge; or reject and compensate.

Every step is safe to repeat, so a worker can die on any line and the next one starts from the
top: recovery has no code of its own. A step that gets no answer raises `Unavailable`, which leaves
the order as it is for a later attempt. An unknown charge is never reported as failed.
"""

from collections.abc import Callable

from shop_order.clients import InventoryClient, PaymentClient, PricingClient
from shop_order.domain import (
    NEEDS_COMPENSATION,
    CardDeclined,
    Charge,
    Expired,
    Order,
    PriceChanged,
    Progress,
    Rejection,
    Status,
)
from shop_order.policy import OrderPolicy
from shop_order.saga_repository import SagaRepository


class Checkout:
    def __init__(
        self,
        repository: SagaRepository,
        pricing: PricingClient,
        inventory: InventoryClient,
        payment: PaymentClient,
        policy: Callable[[], OrderPolicy],
    ) -> None:
        self._repository = repository
        self._pricing = pricing
        self._inventory = inventory
        self._payment = payment
        self._policy = policy

    async def advance(self, order: Order) -> None:
        """Do all the work that a leased order has left."""
        if order.status is Status.PENDING:
            try:
                if order.age < self._policy().queue.expire_after:
                    await self._pay(order)
                else:
                    await self._expire(order)
            except Rejection as rejection:
                # Commit first. Were the stock given back first, a crash here could let the next
                # attempt charge for units that the order no longer holds.
                await self._repository.reject(order, rejection)
            else:
                await self._repository.mark_paid(order)
        if order.status in NEEDS_COMPENSATION:
            await self._compensate(order)

    async def _pay(self, order: Order) -> None:
        if order.progress < Progress.QUOTED:
            # Stored before anything depends on it, so every attempt charges the same amount.
            await self._repository.store_quote(order, await self._pricing.quote(order))
        if order.expected_total not in (None, order.total):
            raise PriceChanged
        if order.progress < Progress.RESERVED:
            await self._inventory.reserve(order)
            order.progress = Progress.RESERVED
        charge = await self._payment.charge(order)
        if charge is not Charge.SUCCEEDED:
            raise CardDeclined if charge is Charge.DECLINED else Expired

    async def _expire(self, order: Order) -> None:
        if order.progress < Progress.QUOTED:
            raise Expired
        # A charge may be on its way. The void either prevents it, or reports that it came first.
        if await self._payment.void(order) is not Charge.SUCCEEDED:
            raise Expired

    async def _compensate(self, order: Order) -> None:
        if order.status is Status.CANCELLED:
            await self._payment.refund(order)
        if order.progress >= Progress.QUOTED:  # not RESERVED: that answer may have been lost
            await self._inventory.release(order)
        if order.coupon:
            await self._pricing.release_coupon(order)
        await self._repository.mark_compensated(order)
