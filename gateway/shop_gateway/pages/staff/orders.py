"""Orders to ship or refund."""

from typing import Literal

from pydantic import BaseModel
from starlette.responses import Response

from shop_gateway.facade.shop import Shop
from shop_gateway.pages.browse import cursor_of
from shop_gateway.pages.orders import entries_of
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View


class StatusFilter(BaseModel):
    status: Literal["paid", "pending", "shipped", "cancelled", "rejected", "all"] = "paid"


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/staff/orders", Access.STAFF)
    async def orders(request: PageRequest) -> View:
        status = request.query.read(StatusFilter).status
        page = await shop.orders.all("" if status == "all" else status, cursor_of(request))
        lines = (line for order in page.orders for line in order.lines)
        entries = await entries_of(request, shop, lines)
        return View("staff/orders.html", page=page, entries=entries, status=status)

    @site.form("/staff/orders/{id}/ship", Access.STAFF, at="/staff/orders")
    async def ship(request: PageRequest) -> Response:
        await shop.orders.ship(request.path_params["id"])
        return redirect(request.link(done="shipped"))

    @site.form("/staff/orders/{id}/refund", Access.STAFF, at="/staff/orders")
    async def refund(request: PageRequest) -> Response:
        await shop.orders.cancel(request.customer, request.path_params["id"], as_staff=True)
        return redirect(request.link(done="refunded"))
