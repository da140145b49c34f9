"""The language, and the currency that prices are shown in. Both live in cookies alone."""

from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from shop_gateway import fields
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View


class Preferences(BaseModel):
    language: fields.Language | None = None
    currency: Annotated[str, Field(pattern=r"^[A-Z]{3}$")] | None = None


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/preferences", Access.PUBLIC)
    async def preferences(request: PageRequest) -> View:
        if (rates := await shop.quotes.currencies()) is None:
            request.degraded.add("pricing")
        return View("preferences.html", rates=rates or {})

    @site.form("/preferences", Access.PUBLIC)
    async def prefer(request: PageRequest) -> Response:
        chosen = request.form.read(Preferences)
        if chosen.language:
            request.set_language(chosen.language)
        if chosen.currency:
            request.set_currency("" if chosen.currency == "BDT" else chosen.currency)
        return redirect(request.form.local_path("next"))
