"""Checkout. The form carries the revision and the total that the shopper saw."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from shop.account.v1.account_pb2 import Address
from shop_chassis import deadline
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.telemetry import tracing
from shop_gateway import fields
from shop_gateway.facade.checkout import AlreadyOrdered, Payment
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.bill import bill_for
from shop_gateway.pages.forms import Typed
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit

ADDRESSES_WITHIN = 0.3  # seconds; an address can always be typed instead


class Details(BaseModel):
    revision: Annotated[str, Field(pattern=r"^[0-9a-f]{1,32}$")]
    expected_total_minor: Annotated[fields.Amount, Typed]
    coupon: fields.CouponCode = ""
    email: fields.Email
    address: fields.Address
    card: fields.Card


def add_pages(site: Site, shop: Shop) -> None:
    async def saved_addresses(visit: Visit) -> Sequence[Address]:
        if not (visit.session and visit.session.signed_in):
            return []
        try:
            with deadline.within(ADDRESSES_WITHIN):
                return await shop.addresses.of(visit.session.customer_id)
        except Unavailable as error:
            shop.addresses.dependency.fall_back(error)
            visit.degraded.add("account")
            return []

    async def keep_address(visit: Visit, address: str) -> None:
        """A courtesy, which must not stand in the way of the order."""
        if visit.form.value("keep_address") and visit.customer.signed_in:
            with suppress(Refused, Unavailable), deadline.within(ADDRESSES_WITHIN):
                await shop.addresses.save(visit.customer.customer_id, address)

    @site.page("/checkout", Access.PERSONAL, prices=True)
    async def checkout(visit: Visit) -> View | Response:
        bill, addresses = await shop.fan_out(bill_for(visit, shop), saved_addresses(visit))
        if bill.quote:
            return View("checkout.html", bill=bill, addresses=addresses)
        if bill.lines and not bill.refusal:
            raise Unavailable("pricing", "no quote")
        return View("cart.html", bill=bill) if visit.form.problem else redirect("/cart")

    @site.form("/checkout", Access.PERSONAL)
    async def pay(visit: Visit) -> Response:
        if visit.session is None:
            return redirect("/cart")
        # An address that was typed wins over a saved one that is still ticked.
        address = visit.form.value("address").strip() or visit.form.value("saved_address")
        details = visit.form.read(Details, address=address)
        payment = Payment(**details.model_dump(), language=visit.language.code)
        try:
            order, _ = await shop.fan_out(
                shop.checkout.pay(visit.session, payment), keep_address(visit, details.address)
            )
        except AlreadyOrdered as refusal:
            visit.already_ordered = refusal.order
            raise
        tracing.annotate("order.id", order.id)
        if order.status == "rejected":
            raise Refused(order.rejection.cause, order.rejection.message)
        return redirect(f"/orders/{order.id}")
