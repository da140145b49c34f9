"""Signing up, in and out, a forgotten password, and saved addresses."""

from pydantic import BaseModel
from starlette.responses import Response

from shop_gateway import fields
from shop_gateway.api.accounts import NewAccount, NewAddress, Reset, ResetRequest
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit


class Credentials(BaseModel):
    email: fields.Email
    password: fields.Password


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/sign-in", Access.PERSONAL)
    async def sign_in_page(_: Visit) -> View:
        return View("account/sign_in.html")

    @site.form("/sign-in", Access.PERSONAL)
    async def sign_in(visit: Visit) -> Response:
        given = visit.form.read(Credentials)
        visit.become(await shop.accounts.sign_in(given.email, given.password, visit.session))
        return redirect(visit.query.local_path("next"))

    @site.page("/sign-up", Access.PERSONAL)
    async def sign_up_page(_: Visit) -> View:
        return View("account/sign_up.html")

    @site.form("/sign-up", Access.PERSONAL)
    async def sign_up(visit: Visit) -> Response:
        new = visit.form.read(NewAccount)
        visit.become(await shop.accounts.sign_up(new.email, new.password, new.name, visit.session))
        return redirect(visit.query.local_path("next"))

    @site.page("/forgot-password", Access.PUBLIC)
    async def forgot_page(_: Visit) -> View:
        return View("account/forgot.html")

    @site.form("/forgot-password", Access.PUBLIC)
    async def request_reset(visit: Visit) -> Response:
        asked = visit.form.read(ResetRequest, language=visit.language.code)
        await shop.accounts.request_reset(asked.email, asked.language)
        return redirect("/forgot-password", done="reset-sent")

    @site.page("/reset-password", Access.PERSONAL)
    async def reset_page(visit: Visit) -> View | Response:
        has_token = visit.query.value("token")
        return View("account/reset.html") if has_token else redirect("/forgot-password")

    @site.form("/reset-password", Access.PERSONAL)
    async def reset(visit: Visit) -> Response:
        new = visit.form.read(Reset, token=visit.query.value("token"))
        visit.become(await shop.accounts.reset_password(new.token, new.password, visit.session))
        return redirect("/account", done="password-changed")

    @site.page("/account", Access.ACCOUNT)
    async def account(_: Visit) -> View:
        """Needs no service, so signing out always works."""
        return View("account/overview.html")

    @site.form("/sign-out", Access.PERSONAL, at="/account")
    async def sign_out(visit: Visit) -> Response:
        if visit.session:
            await shop.accounts.sign_out(visit.session)
        visit.become(None)
        return redirect("/", done="signed-out")

    @site.page("/addresses", Access.ACCOUNT)
    async def addresses(visit: Visit) -> View:
        saved = await shop.addresses.of(visit.customer.customer_id)
        return View("account/addresses.html", addresses=saved)

    @site.form("/addresses", Access.ACCOUNT)
    async def save_address(visit: Visit) -> Response:
        await shop.addresses.save(visit.customer.customer_id, visit.form.read(NewAddress).text)
        return redirect("/addresses", done="saved")

    @site.form("/addresses/{id}/delete", Access.ACCOUNT, at="/addresses")
    async def delete_address(visit: Visit) -> Response:
        await shop.addresses.delete(visit.customer.customer_id, visit.params["id"])
        return redirect("/addresses")
