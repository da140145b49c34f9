"""Coupons."""

from typing import Annotated

from pydantic import BaseModel, Field
from starlette.responses import Response

from shop.pricing.v1.pricing_pb2 import Coupon
from shop_chassis.errors import Conflict
from shop_gateway import fields
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.browse import cursor_of
from shop_gateway.pages.forms import OrBlank, Taka, Typed
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit


class Terms(BaseModel):
    code: fields.CouponCode
    percent_off: Annotated[Annotated[fields.Percent, Typed] | None, OrBlank] = None
    amount_off_minor: Annotated[Taka | None, OrBlank] = Field(None, alias="amount_off")
    min_subtotal_minor: Annotated[Taka | None, OrBlank] = Field(None, alias="min_subtotal")
    max_uses: Annotated[Annotated[fields.Stock, Typed] | None, OrBlank] = None
    active: bool = False


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/staff/coupons", Access.STAFF)
    async def coupons(visit: Visit) -> View:
        return View("staff/coupons.html", page=await shop.staff.coupons(cursor_of(visit)))

    @site.form("/staff/coupons", Access.STAFF)
    async def create(visit: Visit) -> Response:
        coupon = Coupon(**visit.form.read(Terms).model_dump())
        if not (await shop.staff.put_coupon(coupon, only_new=True)).created:
            raise Conflict("code-taken", f"There is a coupon {coupon.code} already.")
        return redirect("/staff/coupons", done="saved")

    @site.form("/staff/coupons/{code}", Access.STAFF, at="/staff/coupons")
    async def save(visit: Visit) -> Response:
        terms = visit.form.read(Terms, code=visit.params["code"])
        await shop.staff.put_coupon(Coupon(**terms.model_dump()))
        return redirect(visit.link(done="saved"))
