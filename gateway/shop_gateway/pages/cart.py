"""The cart. A visitor becomes a guest, with a session, by putting something in it."""

from pydantic import BaseModel
from starlette.responses import Response

from shop_chassis.errors import Invalid, Unavailable
from shop_gateway import fields
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.cart_summary import summarize_cart
from shop_gateway.pages.forms import Quantity
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View


class Units(BaseModel):
    quantity: Quantity


class Coupon(BaseModel):
    coupon: fields.CouponCode = ""


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/cart", Access.PERSONAL, prices=True)
    async def cart(request: PageRequest) -> View:
        return View("cart.html", summary=await summarize_cart(request, shop))

    @site.form("/cart/add/{sku}", Access.PERSONAL, at="/products/{sku}")
    async def add(request: PageRequest) -> Response:
        units = request.form.read(Units).quantity
        entry = await shop.products.entry(request.path_params["sku"])
        if request.session is None:
            request.set_session(shop.sessions.new_guest())
        await shop.carts.add(request.customer, entry.sku, units)
        return redirect("/cart")

    @site.form("/cart/set/{sku}", Access.PERSONAL, at="/cart")
    async def change(request: PageRequest) -> Response:
        units = request.form.read(Units).quantity
        if request.session:
            sku, cart = request.path_params["sku"], await shop.carts.get(request.session)
            if sku in cart.units:  # another tab may have paid for it
                await shop.carts.set(request.session, sku, units)
        return redirect("/cart")

    @site.form("/cart/remove/{sku}", Access.PERSONAL, at="/cart")
    async def remove(request: PageRequest) -> Response:
        if request.session and fields.SKU.fullmatch(sku := request.path_params["sku"]):
            await shop.carts.set(request.session, sku, 0)
        return redirect("/cart")

    @site.form("/cart/coupon", Access.PERSONAL, at="/cart")
    async def use_coupon(request: PageRequest) -> Response:
        code = request.form.read(Coupon).coupon
        if request.session is None:
            return redirect("/cart")
        if code and (units := (await shop.carts.get(request.session)).units):
            if (result := await shop.quotes.preview(units, code)) is None:
                raise Unavailable("pricing", "no quote")
            if result.HasField("refusal"):
                refusal = result.refusal
                raise Invalid(refusal.cause, refusal.message, **refusal.details)
        await shop.carts.use_coupon(request.session, code)
        return redirect("/cart")
