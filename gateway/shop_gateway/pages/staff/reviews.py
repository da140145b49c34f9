"""Moderation of reviews."""

from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from shop_gateway.facade.shop import Shop
from shop_gateway.pages.browse import cursor_of
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.staff import editing
from shop_gateway.pages.views import View


class Moderation(BaseModel):
    hidden: bool
    written_at: Annotated[int, Field(ge=0, lt=2**63)] | None = None  # of the text that was read


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/staff/reviews", Access.STAFF)
    async def reviews(request: PageRequest) -> View:
        page = await shop.reviews.all(cursor_of(request))
        return View("staff/reviews.html", page=page, form_id=editing.new_form_id())

    @site.form("/staff/reviews/{id}", Access.STAFF, at="/staff/reviews")
    async def moderate(request: PageRequest) -> Response:
        asked = request.form.read(Moderation).model_dump()
        await shop.reviews.moderate(
            request.path_params["id"], editing.idempotency_key(request, asked), **asked
        )
        return redirect(request.link(done="saved"))
