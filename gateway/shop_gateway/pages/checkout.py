"""Checkout. The form carries the cart's revision (the idempotency key) and the total shown."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from starlette.responses import Response

from shop.account.v1.account_pb2 import Address
from shop_chassis import deadline
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.telemetry import tracing
from shop_gateway import fields
from shop_gateway.facade.checkout import AlreadyOrdered, CartPayment
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.cart_summary import summarize_cart
from shop_gateway.pages.forms import FromText
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View

ADDRESSES_TIMEOUT = 0.3  # seconds; an address can always be typed instead


class Payment(CartPayment):
    expected_total_minor: Annotated[fields.Amount, FromText]


def add_pages(site: Site, shop: Shop) -> None:
    async def saved_addresses(request: PageRequest) -> Sequence[Address]:
        if not (request.session and request.session.signed_in):
            return []
        try:
            with deadline.within(ADDRESSES_TIMEOUT):
                return await shop.addresses.of(request.session.customer_id)
        except Unavailable as error:
            shop.addresses.dependency.fall_back(error)
            request.degraded.add("account")
            return []

    async def keep_address(request: PageRequest, address: str) -> None:
        """Best effort: a failure to save the address must not fail the order."""
        if request.form.value("keep_address") and request.customer.signed_in:
            with suppress(Refused, Unavailable), deadline.within(ADDRESSES_TIMEOUT):
                await shop.addresses.save(request.customer.customer_id, address)

    @site.page("/checkout", Access.PERSONAL, prices=True)
    async def checkout(request: PageRequest) -> View | Response:
        summary, addresses = await shop.fan_out(
            summarize_cart(request, shop), saved_addresses(request)
        )
        if summary.quote:
            return View("checkout.html", summary=summary, addresses=addresses)
        if summary.lines and not summary.refusal:
            raise Unavailable("pricing", "no quote")
        return View("cart.html", summary=summary) if request.form.problem else redirect("/cart")

    @site.form("/checkout", Access.PERSONAL)
    async def pay(request: PageRequest) -> Response:
        if request.session is None:
            return redirect("/cart")
        # An address that was typed wins over a saved one that is still ticked.
        address = request.form.value("address").strip() or request.form.value("saved_address")
        payment = request.form.read(Payment, address=address, language=request.language.code)
        try:
            order, _ = await shop.fan_out(
                shop.checkout.pay(request.session, payment), keep_address(request, payment.address)
            )
        except AlreadyOrdered as refusal:
            request.already_ordered = refusal.order
            raise
        tracing.annotate("order.id", order.id)
        if order.status == "rejected":
            raise Refused(order.rejection.cause, order.rejection.message, **order.rejection.details)
        return redirect(f"/orders/{order.id}")
