"""The cart, and paying for it."""

from dataclasses import dataclass
from typing import cast

from fastapi import FastAPI, Response
from pydantic import BaseModel

from shop_chassis.errors import Invalid
from shop_gateway import fields, problems
from shop_gateway.api.conventions import V1, Customer, answer
from shop_gateway.api.orders import PLACED, Line, Status, outcome
from shop_gateway.facade.checkout import AlreadyOrdered, CartChanged, CartPayment
from shop_gateway.facade.sessions import Session
from shop_gateway.facade.shop import Shop


@dataclass
class EarlierOrder:
    """Made by a checkout whose answer you may not have seen. `status` is as last looked up."""

    id: str
    status: Status


@dataclass
class Cart:
    """The amounts are null while the cart is empty or pricing is down.

    `degraded` names `order` while the outcome of an earlier checkout is unknown.
    """

    revision: str
    lines: list[Line]
    degraded: list[str]
    earlier_orders: list[EarlierOrder]
    subtotal_minor: int | None = None
    discount_minor: int | None = None
    vat_minor: int | None = None
    delivery_minor: int | None = None
    total_minor: int | None = None


class Units(BaseModel):
    quantity: fields.Quantity


def add_routes(app: FastAPI, shop: Shop) -> None:
    async def show(session: Session, coupon: str = "") -> Response:
        cart = await shop.checkout.settled_cart(session)
        lines = [Line(sku, units, None, None) for sku, units in cart.units.items()]
        degraded = ["order"] if cart.unknown else []
        earlier = [EarlierOrder(id_, cast(Status, status)) for id_, status in cart.earlier.items()]
        if not lines:
            return answer(Cart(cart.revision, [], degraded, earlier))
        result = await shop.quotes.preview(cart.units, coupon)
        if result is None:
            return answer(Cart(cart.revision, lines, [*degraded, "pricing"], earlier))
        if result.HasField("refusal"):
            raise Invalid(result.refusal.cause, result.refusal.message)
        quote = result.quote
        for line, price in zip(lines, quote.unit_prices_minor, strict=True):
            line.unit_price_minor, line.total_minor = price, price * line.quantity
        parts = quote.subtotal_minor, quote.discount_minor, quote.vat_minor, quote.delivery_minor
        return answer(Cart(cart.revision, lines, degraded, earlier, *parts, quote.total_minor))

    @app.get(V1 + "/cart", response_model=Cart, tags=["cart"])
    async def get_cart(session: Customer, coupon: fields.CouponCode = "") -> Response:
        return await show(session, coupon)

    @app.put(V1 + "/cart/lines/{sku}", response_model=Cart, tags=["cart"])
    async def set_line(sku: str, body: Units, session: Customer) -> Response:
        await shop.products.entry(sku)
        await shop.carts.set(session, sku, body.quantity)
        return await show(session)

    @app.delete(V1 + "/cart/lines/{sku}", response_model=Cart, tags=["cart"])
    async def remove_line(sku: fields.Sku, session: Customer) -> Response:
        await shop.carts.set(session, sku, 0)
        return await show(session)

    @app.post(V1 + "/cart/checkout", tags=["cart"], **PLACED)
    async def pay_for_cart(body: CartPayment, session: Customer) -> Response:
        """Pay the total that you saw for the revision that you saw. Safe to repeat."""
        try:
            return outcome(await shop.checkout.pay(session, body))
        except (AlreadyOrdered, CartChanged) as refusal:
            # Not `order_id`, which tells a client that this very order was rejected.
            return problems.of(refusal).response(earlier_order_id=refusal.earlier_order_id)
