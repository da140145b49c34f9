"""The language, and the currency that prices are shown in. Both live in cookies alone."""

from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from shop_gateway import fields
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit


class Preferences(BaseModel):
    language: fields.Language | None = None
    currency: Annotated[str, Field(pattern=r"^[A-Z]{3}$")] | None = None


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/preferences", Access.PUBLIC)
    async def preferences(visit: Visit) -> View:
        if (rates := await shop.quotes.currencies()) is None:
            visit.degraded.add("pricing")
        return View("preferences.html", rates=rates or {})

    @site.form("/preferences", Access.PUBLIC)
    async def prefer(visit: Visit) -> Response:
        chosen = visit.form.read(Preferences)
        if chosen.language:
            visit.prefer_language(chosen.language)
        if chosen.currency:
            visit.prefer_currency("" if chosen.currency == "BDT" else chosen.currency)
        return redirect(visit.form.local_path("next"))
