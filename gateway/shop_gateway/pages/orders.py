"""A customer's orders, one order with its live status (server-sent events), and the inbox."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from time import monotonic

import orjson
from starlette.responses import Response, StreamingResponse

from shop.notification.v1.notification_pb2 import ListMessagesResponse
from shop.order.v1.order_pb2 import Line, Order, OrderPage
from shop_chassis import deadline
from shop_chassis.errors import Refused, Unavailable
from shop_gateway.facade.products import Entry
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.browse import cursor_of
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View

NAMES_TIMEOUT = 0.15  # seconds; without a product's name, the page shows its SKU
OPEN_TIMEOUT = 0.4  # seconds; a stream has no deadline of its own, and the edge waits for its start
STREAM_LIFETIME = 60  # seconds; reconnecting checks the session again
# Seconds between polls of an order, for each stage that is not final.
POLL_INTERVAL = {"pending": 0.4, "refunding": 0.4, "paid": 2.0}


def stage_of(order: Order) -> str:
    return "refunding" if order.status == "cancelled" and not order.refunded else order.status


async def entries_of(request: PageRequest, shop: Shop, lines: Iterable[Line]) -> dict[str, Entry]:
    skus = list({line.sku for line in lines})
    with deadline.within(NAMES_TIMEOUT):
        entries, degraded = await shop.products.named(skus)
    if degraded:
        request.degraded.add("catalog")
    return dict(zip(skus, entries, strict=True))


def add_pages(site: Site, shop: Shop) -> None:
    async def view_of(template: str, request: PageRequest, order: Order) -> View:
        entries = await entries_of(request, shop, order.lines)
        stage = stage_of(order)
        return View(
            template, order=order, entries=entries, stage=stage, live=stage in POLL_INTERVAL
        )

    async def stream(request: PageRequest, order: Order) -> AsyncIterator[bytes]:
        """Any gateway can take over, since each stream starts with the order's current state."""
        sent, until = None, monotonic() + STREAM_LIFETIME
        while not shop.stopping.is_set() and monotonic() < until:
            if order == sent:
                yield b"event: unchanged\ndata:\n\n"  # a heartbeat
            else:
                try:
                    view = await view_of("parts/order.html", request, order)
                except Unavailable:  # catalog is down, and the policy has its fallback off
                    return
                sent, html = order, view.render(request)
                yield b"data: %b\n\n" % orjson.dumps({"status": order.status, "html": html})
            if (pause := POLL_INTERVAL.get(stage_of(order))) is None:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(shop.stopping.wait(), pause)
            try:
                order = await shop.orders.get(request.customer, order.id)
            except Unavailable:
                continue
            except Refused:  # the guest has signed in, so the order is now the account's
                return

    @site.page("/orders", Access.PERSONAL)
    async def history(request: PageRequest) -> View:
        session, cursor = request.session, cursor_of(request)
        page = await shop.orders.history(session, cursor) if session else OrderPage()
        shown = (order.lines[0] for order in page.orders)  # the others are only counted
        return View("orders.html", page=page, entries=await entries_of(request, shop, shown))

    @site.page("/orders/{id}", Access.PERSONAL, prices=True)
    async def one(request: PageRequest) -> View:
        order = await shop.orders.get(request.customer, request.path_params["id"])
        return await view_of("order.html", request, order)

    @site.page("/orders/{id}/events", Access.PERSONAL, prices=True)
    async def events(request: PageRequest) -> Response:
        with deadline.within(OPEN_TIMEOUT):
            order = await shop.orders.get(request.customer, request.path_params["id"])
        if request.scope["method"] == "HEAD":
            return Response(media_type="text/event-stream")
        return StreamingResponse(stream(request, order), media_type="text/event-stream")

    @site.form("/orders/{id}/cancel", Access.PERSONAL, at="/orders/{id}")
    async def cancel(request: PageRequest) -> Response:
        order = await shop.orders.cancel(request.customer, request.path_params["id"])
        return redirect(f"/orders/{order.id}")

    @site.form("/orders/{id}/reorder", Access.PERSONAL, at="/orders/{id}")
    async def reorder(request: PageRequest) -> Response:
        order = await shop.orders.get(request.customer, request.path_params["id"])
        # Settled first, or this very order's lines could be put back and then taken out.
        await shop.checkout.settled_cart(request.customer)
        await shop.carts.restore(request.customer, order)
        if order.status == "rejected" and order.coupon:
            await shop.carts.use_coupon(request.customer, order.coupon)
        return redirect("/cart")

    @site.page("/inbox", Access.PERSONAL)
    async def inbox(request: PageRequest) -> View:
        if request.session is None:
            return View("inbox.html", page=ListMessagesResponse())
        page = await shop.messages.page(request.session.customer_id, cursor_of(request))
        return View("inbox.html", page=page)

    @site.form("/inbox", Access.PERSONAL)
    async def mark_read(request: PageRequest) -> Response:
        ids = request.form.value("ids").split()[:100]
        await shop.messages.mark_read(request.customer.customer_id, ids)
        return redirect(request.here)
