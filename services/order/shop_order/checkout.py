"""The checkout saga: one path for calm, surge and recovery.

Every step is safe to repeat, so a worker can die on any line and the next one starts from the
top. A step that gets no answer raises `Unavailable`, which leaves the order as it is for a later
attempt: an unknown charge is never reported as failed.
"""

from collections.abc import Callable

from shop_order.domain import CardDeclined, Charge, Expired, Order, PriceChanged, Rejection, Status
from shop_order.leases import Leases
from shop_order.partners import Inventory, Payment, Pricing
from shop_order.policy import OrderPolicy


class Checkout:
    def __init__(
        self,
        leases: Leases,
        pricing: Pricing,
        inventory: Inventory,
        payment: Payment,
        policy: Callable[[], OrderPolicy],
    ) -> None:
        self._leases = leases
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
                await self._leases.reject(order, rejection)
            else:
                await self._leases.mark_paid(order)
        if order.status in (Status.REJECTED, Status.CANCELLED):
            await self._compensate(order)

    async def _pay(self, order: Order) -> None:
        if order.total is None:
            # Stored before anything depends on it, so every attempt charges the same amount.
            await self._leases.store_quote(order, await self._pricing.quote(order))
        if order.expected_total not in (None, order.total):
            raise PriceChanged
        if not order.reserved:
            await self._inventory.reserve(order)
            order.reserved = True
        charge = await self._payment.charge(order)
        if charge is not Charge.TAKEN:
            raise CardDeclined if charge is Charge.DECLINED else Expired

    async def _expire(self, order: Order) -> None:
        # A charge may be on its way. The provider either bars it for good, or says that it landed.
        if order.total is None or await self._payment.void(order) is not Charge.TAKEN:
            raise Expired

    async def _compensate(self, order: Order) -> None:
        if order.status is Status.CANCELLED:
            await self._payment.refund(order)
        if order.total is not None:  # an order that was never quoted cannot have reserved
            await self._inventory.release(order)
        if order.coupon:
            await self._pricing.release_coupon(order)
        await self._leases.mark_compensated(order)
