"""A customer's orders, one order as it moves on, and the inbox."""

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
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit

NAMES_WITHIN = 0.15  # seconds; they come after the order, and a SKU will do instead
OPEN_WITHIN = 0.4  # seconds; a stream has no deadline of its own, and the edge waits for its start
STREAM_FOR = 60  # seconds; reconnecting checks the session again
# Seconds between looks at an order, for each stage that it can still leave.
LOOK_EVERY = {"pending": 0.4, "refunding": 0.4, "paid": 2.0}


def stage_of(order: Order) -> str:
    return "refunding" if order.status == "cancelled" and not order.refunded else order.status


async def entries_of(visit: Visit, shop: Shop, lines: Iterable[Line]) -> dict[str, Entry]:
    skus = list({line.sku for line in lines})
    with deadline.within(NAMES_WITHIN):
        entries, degraded = await shop.products.named(skus)
    if degraded:
        visit.degraded.add("catalog")
    return dict(zip(skus, entries, strict=True))


def add_pages(site: Site, shop: Shop) -> None:
    async def view_of(template: str, visit: Visit, order: Order) -> View:
        entries = await entries_of(visit, shop, order.lines)
        stage = stage_of(order)
        return View(template, order=order, entries=entries, stage=stage, live=stage in LOOK_EVERY)

    async def follow(visit: Visit, order: Order) -> AsyncIterator[bytes]:
        """Any gateway can take over, since each stream starts with the order as it stands."""
        told, until = None, monotonic() + STREAM_FOR
        while not shop.stopping.is_set() and monotonic() < until:
            if order == told:
                yield b"event: unchanged\ndata:\n\n"  # silence would mean a frozen gateway
            else:
                try:
                    html = (await view_of("parts/order.html", visit, told := order)).render(visit)
                except Unavailable:  # the policy forbids doing without the names
                    return
                yield b"data: %b\n\n" % orjson.dumps({"status": order.status, "html": html})
            if (pause := LOOK_EVERY.get(stage_of(order))) is None:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(shop.stopping.wait(), pause)
            try:
                order = await shop.orders.get(visit.customer, order.id)
            except Unavailable:
                continue
            except Refused:  # the guest has signed in, and the order has gone along
                return

    @site.page("/orders", Access.PERSONAL)
    async def history(visit: Visit) -> View:
        session, cursor = visit.session, cursor_of(visit)
        page = await shop.orders.history(session, cursor) if session else OrderPage()
        shown = (order.lines[0] for order in page.orders)  # the others are only counted
        return View("orders.html", page=page, entries=await entries_of(visit, shop, shown))

    @site.page("/orders/{id}", Access.PERSONAL, prices=True)
    async def one(visit: Visit) -> View:
        order = await shop.orders.get(visit.customer, visit.params["id"])
        return await view_of("order.html", visit, order)

    @site.page("/orders/{id}/events", Access.PERSONAL, prices=True)
    async def events(visit: Visit) -> Response:
        with deadline.within(OPEN_WITHIN):
            order = await shop.orders.get(visit.customer, visit.params["id"])
        if visit.scope["method"] == "HEAD":
            return Response(media_type="text/event-stream")
        return StreamingResponse(follow(visit, order), media_type="text/event-stream")

    @site.form("/orders/{id}/cancel", Access.PERSONAL, at="/orders/{id}")
    async def cancel(visit: Visit) -> Response:
        order = await shop.orders.cancel(visit.customer, visit.params["id"])
        return redirect(f"/orders/{order.id}")

    @site.form("/orders/{id}/reorder", Access.PERSONAL, at="/orders/{id}")
    async def reorder(visit: Visit) -> Response:
        order = await shop.orders.get(visit.customer, visit.params["id"])
        # Settled first, or this very order's lines could be put back and then taken out.
        await shop.checkout.settled_cart(visit.customer)
        await shop.carts.restore(visit.customer, order)
        if order.status == "rejected" and order.coupon:
            await shop.carts.use_coupon(visit.customer, order.coupon)
        return redirect("/cart")

    @site.page("/inbox", Access.PERSONAL)
    async def inbox(visit: Visit) -> View:
        if visit.session is None:
            return View("inbox.html", page=ListMessagesResponse())
        page = await shop.messages.page(visit.session.customer_id, cursor_of(visit))
        return View("inbox.html", page=page)

    @site.form("/inbox", Access.PERSONAL)
    async def mark_read(visit: Visit) -> Response:
        ids = visit.form.value("ids").split()[:100]
        await shop.messages.mark_read(visit.customer.customer_id, ids)
        return redirect(visit.here)
