"""Pay for a cart. Its revision is the idempotency key, so two tabs make one order.

The shopper pays the total that they saw for the lines that they saw, or is asked again: another
revision means other lines, and the order service rejects any other total.
"""

from contextlib import suppress
from dataclasses import dataclass

from shop.order.v1.order_pb2 import Line, NewOrder, Order
from shop_chassis.errors import Conflict, Refused, Unavailable
from shop_gateway.facade.carts import Carts
from shop_gateway.facade.orders import Orders
from shop_gateway.facade.sessions import Session


@dataclass(frozen=True)
class Payment:
    revision: str  # of the cart that the shopper saw
    expected_total_minor: int
    email: str
    address: str
    card: str
    coupon: str = ""
    language: str = "en"


class Checkout:
    def __init__(self, carts: Carts, orders: Orders) -> None:
        self._carts = carts
        self._orders = orders

    async def pay(self, session: Session, payment: Payment) -> Order:
        """The order may be pending, paid or rejected. A rejected one leaves the cart as it was."""
        cart = await self._carts.get(session.customer_id)
        key = f"cart-{payment.revision}"
        if cart.revision != payment.revision or not cart.units:
            return await self._placed_before(session, key)
        new = NewOrder(
            customer_id=session.customer_id,
            idempotency_key=key,
            lines=[Line(sku=sku, quantity=units) for sku, units in cart.units.items()],
            email=payment.email,
            address=payment.address,
            card=payment.card,
            coupon=payment.coupon,
            expected_total_minor=payment.expected_total_minor,
            language=payment.language,
        )
        try:
            order = await self._orders.place(new)
        except Refused as refusal:
            if refusal.cause != "key-reused":
                raise
            order = await self._placed_before(session, key)  # by a tab with other details
        with suppress(Unavailable):  # then paying again finds the same order, and comes here
            if order.status == "rejected":
                await self._carts.revise(session.customer_id)
            else:
                await self._carts.take_out(session.customer_id, cart.revision, cart.units)
        return order

    async def _placed_before(self, session: Session, key: str) -> Order:
        if order := await self._orders.by_key(session, key):
            return order
        raise Conflict("cart-changed", "The cart has changed. Look it over, and pay again.")
