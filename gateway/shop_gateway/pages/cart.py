"""The cart. A visitor becomes a guest, with a session, by putting something in it."""

from pydantic import BaseModel
from starlette.responses import Response

from shop_chassis.errors import Invalid, Unavailable
from shop_gateway import fields
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.bill import bill_for
from shop_gateway.pages.forms import Quantity
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit


class Units(BaseModel):
    quantity: Quantity


class Coupon(BaseModel):
    coupon: fields.CouponCode = ""


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/cart", Access.PERSONAL, prices=True)
    async def cart(visit: Visit) -> View:
        return View("cart.html", bill=await bill_for(visit, shop))

    @site.form("/cart/add/{sku}", Access.PERSONAL, at="/products/{sku}")
    async def add(visit: Visit) -> Response:
        units = visit.form.read(Units).quantity
        entry = await shop.products.entry(visit.params["sku"])
        if visit.session is None:
            visit.become(shop.sessions.new_guest())
        await shop.carts.add(visit.customer, entry.sku, units)
        return redirect("/cart")

    @site.form("/cart/set/{sku}", Access.PERSONAL, at="/cart")
    async def change(visit: Visit) -> Response:
        units = visit.form.read(Units).quantity
        if visit.session:
            sku, cart = visit.params["sku"], await shop.carts.get(visit.session)
            if sku in cart.units:  # another tab may have paid for it
                await shop.carts.set(visit.session, sku, units)
        return redirect("/cart")

    @site.form("/cart/remove/{sku}", Access.PERSONAL, at="/cart")
    async def remove(visit: Visit) -> Response:
        if visit.session and fields.SKU.fullmatch(sku := visit.params["sku"]):
            await shop.carts.set(visit.session, sku, 0)
        return redirect("/cart")

    @site.form("/cart/coupon", Access.PERSONAL, at="/cart")
    async def use_coupon(visit: Visit) -> Response:
        code = visit.form.read(Coupon).coupon
        if visit.session is None:
            return redirect("/cart")
        if code and (units := (await shop.carts.get(visit.session)).units):
            if (result := await shop.quotes.preview(units, code)) is None:
                raise Unavailable("pricing", "no quote")
            if result.HasField("refusal"):
                raise Invalid(result.refusal.cause, result.refusal.message)
        await shop.carts.use_coupon(visit.session, code)
        return redirect("/cart")
