"""Coupons."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field
from starlette.responses import Response

from shop.pricing.v1.pricing_pb2 import Coupon
from shop_chassis.errors import Conflict, Refused, Unavailable
from shop_chassis.idempotency.fencing import edit_conflict
from shop_gateway import fields
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.browse import cursor_of
from shop_gateway.pages.forms import Form, FromText, OrBlank, Taka, taka_input
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.staff import editing
from shop_gateway.pages.views import View


class Terms(BaseModel):
    code: fields.CouponCode
    percent_off: Annotated[Annotated[fields.Percent, FromText] | None, OrBlank] = None
    amount_off_minor: Annotated[Taka | None, OrBlank] = Field(None, alias="amount_off")
    min_subtotal_minor: Annotated[Taka | None, OrBlank] = Field(None, alias="min_subtotal")
    max_uses: Annotated[Annotated[fields.Stock, FromText] | None, OrBlank] = None
    active: Annotated[bool, BeforeValidator(lambda text: text or False)] = False


INPUTS = "percent_off", "amount_off", "min_subtotal", "max_uses", "active"


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/staff/coupons", Access.STAFF)
    async def coupons(request: PageRequest) -> View:
        edited = request.path_params.get("code")
        try:
            page = await shop.staff.coupons.page(cursor_of(request))
        except Unavailable:
            if not request.form.data:
                raise
            page = None  # what was typed must not be lost
        forms = {edited: request.form} if edited else {}
        for coupon in page.coupons if page else ():
            editing.refresh(forms.setdefault(coupon.code, Form()), _values(coupon))
        new = request.form if request.form.data and not edited else Form({"active": "on"})
        editing.refresh(new, {})
        return View("staff/coupons.html", page=page, forms=forms, new=new, edited=edited)

    @site.form("/staff/coupons", Access.STAFF)
    async def create(request: PageRequest) -> Response:
        terms = request.form.read(Terms).model_dump()
        coupon, key = Coupon(**terms), editing.idempotency_key(request, terms)
        if not (await shop.staff.coupons.put(coupon, key, only_new=True)).created:
            message = f"There is a coupon {coupon.code} already."
            raise Conflict("code-taken", message, variant="named", code=coupon.code)
        return redirect("/staff/coupons", done="saved")

    @site.form("/staff/coupons/{code}", Access.STAFF, at="/staff/coupons")
    async def save(request: PageRequest) -> Response:
        form, code = request.form, request.path_params["code"]
        form.data.setdefault("active", "")  # a box that is not ticked is not sent
        terms = form.read(Terms, code=code).model_dump()
        if not (changed := editing.changed_fields(form, INPUTS)):
            return redirect(request.link(done="unchanged"))
        expected = editing.expected_values(form, INPUTS)
        if len(expected) < len(INPUTS):  # without what it showed, it could undo anything
            raise edit_conflict()
        seen = form.check(Terms, expected | {"code": code}).model_dump()
        key = editing.idempotency_key(request, terms, seen)
        try:
            await shop.staff.coupons.put(Coupon(**terms), key, expected=Coupon(**seen))
        except (Refused, Unavailable) as error:
            unknown = changed if isinstance(error, Unavailable) else ()
            editing.note_failure(form, changed, (), unknown)
            raise
        return redirect(request.link(done="saved"))


def _values(coupon: Coupon) -> dict[str, str]:
    return {
        "percent_off": str(coupon.percent_off or ""),
        "amount_off": taka_input(coupon.amount_off_minor),
        "min_subtotal": taka_input(coupon.min_subtotal_minor),
        "max_uses": str(coupon.max_uses) if coupon.HasField("max_uses") else "",
        "active": "on" if coupon.active else "",
    }
