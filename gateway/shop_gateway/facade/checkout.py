"""Pay for a cart, once, whatever is lost on the way and however many tabs are open.

The shopper pays the total that they saw for the lines that they saw, or is asked again. An edit
gives the cart a new revision, and the order service rejects any other total.

The revision is the idempotency key, so it makes one order at most. An attempt is recorded in the
cart before its order is placed, and no other attempt can begin until it is settled. To settle it is
to find its order, or to fence its key so that a request still on its way cannot make one.
"""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, Field

from shop.order.v1.order_pb2 import Line, NewOrder, Order
from shop_chassis import deadline
from shop_chassis.errors import Conflict, Refused, Unavailable
from shop_gateway import fields
from shop_gateway.facade.carts import Attempt, Cart, Carts
from shop_gateway.facade.orders import Orders
from shop_gateway.facade.sessions import Session

SETTLE_WITHIN = 0.25  # seconds; a cart can be shown unsettled, but not paid for


class Details(BaseModel):
    email: fields.Email
    address: fields.Address
    card: fields.Card
    coupon: fields.CouponCode | None = None
    language: fields.Language = "en"


class CartPayment(Details):
    revision: Annotated[str, Field(pattern=r"^[0-9a-f]{1,32}$")]  # of the cart that the shopper saw
    expected_total_minor: fields.Amount


class AlreadyOrdered(Conflict):
    def __init__(self, order: Order) -> None:
        super().__init__(
            "already-ordered",
            "This cart was already ordered with other details, in another tab or an earlier try. "
            "What you have just entered was not used, and nothing more was charged.",
        )
        self.order = order
        self.earlier_order_id = order.id


class CartChanged(Conflict):
    def __init__(self, cart: Cart) -> None:
        ordered = [order_id for order_id, status in cart.earlier.items() if status != "rejected"]
        super().__init__(
            "cart-changed",
            "An earlier checkout did make an order, so its products have left the cart. "
            "Nothing more was charged. Look over what is left."
            if ordered
            else "The cart has changed. Look it over, and pay again.",
            variant="ordered" if ordered else "",
        )
        self.earlier_order_id = max(ordered, default=None)


class Checkout:
    def __init__(self, carts: Carts, orders: Orders) -> None:
        self._carts = carts
        self._orders = orders

    async def settled_cart(self, session: Session) -> Cart:
        """The cart to show. Its `unknown` lists what could not be settled in the time."""
        cart = await self._carts.get(session)
        if cart.unknown or cart.pending:
            try:
                with deadline.within(SETTLE_WITHIN):
                    cart = await self._settle_all(session, cart)
                if not cart.in_flight:
                    # This revision has made no order, so show the cart as settled. Its key is not
                    # fenced, and an open form can still pay with it. The attempt stays in Redis,
                    # so that the order of a delayed request would still be found.
                    cart.unknown = [each for each in cart.unknown if each.revision != cart.revision]
            except Unavailable as error:
                self._orders.dependency.fall_back(error)
        return cart

    async def pay(self, session: Session, payment: CartPayment) -> Order:
        """The order may be pending, paid or rejected. A rejected one leaves the cart as it was."""
        attempt = Attempt(session.customer_id, payment.revision)
        while True:
            attempt, units = await self._begin(session, attempt)
            order, is_ours = await self._place(session, attempt, units, payment)
            if is_ours or order.status != "rejected":
                break
            # Another tab's card failed. If the cart is otherwise unchanged, try this tab's.
            await self._carts.settle(session, attempt, order, seen=True)
            attempt = attempt.successor()
        with suppress(Unavailable):  # if Redis is away, a later request settles it
            await self._carts.settle(session, attempt, order, seen=is_ours)
        if not is_ours:
            raise AlreadyOrdered(order)
        return order

    async def _begin(self, session: Session, attempt: Attempt) -> tuple[Attempt, Mapping[str, int]]:
        """The attempt to go on with, and its lines: the cart's, or those of the order it made."""
        cart = await self._carts.begin_checkout(session, attempt)
        # A guest who has signed in since the first try is still the payer of that try's order.
        first_try = cart.attempt_at(attempt.revision) or attempt
        if attempt not in cart.unknown and cart.unknown:
            await self._settle_all(session, cart)
            cart = await self._carts.begin_checkout(session, attempt)
        if attempt in cart.unknown and cart.revision == attempt.revision:
            return attempt, cart.units
        if order := await self._orders.by_key(first_try.payer_id, first_try.key):
            return first_try, {line.sku: line.quantity for line in order.lines}
        raise await self._why_not_payable(attempt, await self._settle_all(session, cart))

    async def _place(
        self, session: Session, attempt: Attempt, units: Mapping[str, int], payment: CartPayment
    ) -> tuple[Order, bool]:
        """The attempt's order, and whether it has this payment's details."""
        new = NewOrder(
            customer_id=attempt.payer_id,
            idempotency_key=attempt.key,
            lines=[Line(sku=sku, quantity=quantity) for sku, quantity in units.items()],
            **payment.model_dump(exclude={"revision"}),
        )
        try:
            return await self._orders.place(new), True
        except Refused as refusal:
            if refusal.cause not in ("key-reused", "key-fenced"):
                raise
        if order := await self._orders.by_key(attempt.payer_id, attempt.key):
            return await self._orders.poll(order), False
        raise await self._why_not_payable(attempt, await self._carts.get(session))

    async def _why_not_payable(self, attempt: Attempt, cart: Cart) -> Conflict:
        """Why a revision that made no order can no longer be paid for."""
        last = None if cart.units else cart.emptied_by
        if last and last.has_lines_of(attempt):
            order = await self._orders.by_key(last.payer_id, last.key)
            if order:
                return AlreadyOrdered(order)
        return CartChanged(cart)

    async def _settle_all(self, session: Session, cart: Cart) -> Cart:
        attempts = cart.unknown + cart.pending
        settled = await asyncio.gather(*(self._settle(session, cart, each) for each in attempts))
        return await self._carts.get(session) if any(settled) else cart

    async def _settle(self, session: Session, cart: Cart, attempt: Attempt) -> bool:
        """Returns whether the cart was updated."""
        if attempt.revision == cart.revision or attempt in cart.pending:
            # No fence. The same key may be in use right now, and paying again would only resend it.
            order = await self._orders.by_key(attempt.payer_id, attempt.key)
            if order is None or (order.status == "pending" and attempt in cart.pending):
                return False
        else:
            order = await self._orders.fence(attempt.payer_id, attempt.key)
        if order and order.customer_id != session.customer_id:  # a guest who has since signed in
            await self._orders.adopt(attempt.payer_id, session.customer_id)
        await self._carts.settle(session, attempt, order)
        return True
