"""The day's work: orders to ship or refund, and reviews to moderate."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from shop_gateway.facade.shop import Shop
from shop_gateway.pages.browse import cursor_of
from shop_gateway.pages.orders import entries_of
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.staff import editing
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit


class Wanted(BaseModel):
    status: Literal["paid", "pending", "shipped", "cancelled", "rejected", "all"] = "paid"


class Moderation(BaseModel):
    hidden: bool
    written_at: Annotated[int, Field(ge=0, lt=2**63)] | None = None  # of the text that was read


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/staff/orders", Access.STAFF)
    async def orders(visit: Visit) -> View:
        status = visit.query.read(Wanted).status
        page = await shop.orders.all("" if status == "all" else status, cursor_of(visit))
        lines = (line for order in page.orders for line in order.lines)
        entries = await entries_of(visit, shop, lines)
        return View("staff/orders.html", page=page, entries=entries, status=status)

    @site.form("/staff/orders/{id}/ship", Access.STAFF, at="/staff/orders")
    async def ship(visit: Visit) -> Response:
        await shop.orders.ship(visit.params["id"])
        return redirect(visit.link(done="shipped"))

    @site.form("/staff/orders/{id}/refund", Access.STAFF, at="/staff/orders")
    async def refund(visit: Visit) -> Response:
        await shop.orders.cancel(visit.customer, visit.params["id"], as_staff=True)
        return redirect(visit.link(done="refunded"))

    @site.page("/staff/reviews", Access.STAFF)
    async def reviews(visit: Visit) -> View:
        page = await shop.reviews.all(cursor_of(visit))
        return View("staff/reviews.html", page=page, form_id=editing.new_form_id())

    @site.form("/staff/reviews/{id}", Access.STAFF, at="/staff/reviews")
    async def moderate(visit: Visit) -> Response:
        asked = visit.form.read(Moderation).model_dump()
        await shop.reviews.moderate(visit.params["id"], editing.key_of(visit, asked), **asked)
        return redirect(visit.link(done="saved"))
