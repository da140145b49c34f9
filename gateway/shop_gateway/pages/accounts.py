"""Signing up, in and out, a forgotten password, and saved addresses."""

from pydantic import BaseModel
from starlette.responses import Response

from shop_gateway import fields
from shop_gateway.api.accounts import NewAccount, NewAddress, Reset, ResetRequest
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View


class Credentials(BaseModel):
    email: fields.Email
    password: fields.Password


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/sign-in", Access.PERSONAL)
    async def sign_in_page(_: PageRequest) -> View:
        return View("account/sign_in.html")

    @site.form("/sign-in", Access.PERSONAL)
    async def sign_in(request: PageRequest) -> Response:
        given = request.form.read(Credentials)
        request.set_session(
            await shop.accounts.sign_in(given.email, given.password, request.session)
        )
        return redirect(request.query.local_path("next"))

    @site.page("/sign-up", Access.PERSONAL)
    async def sign_up_page(_: PageRequest) -> View:
        return View("account/sign_up.html")

    @site.form("/sign-up", Access.PERSONAL)
    async def sign_up(request: PageRequest) -> Response:
        new = request.form.read(NewAccount)
        request.set_session(
            await shop.accounts.sign_up(new.email, new.password, new.name, request.session)
        )
        return redirect(request.query.local_path("next"))

    @site.page("/forgot-password", Access.PUBLIC)
    async def forgot_page(_: PageRequest) -> View:
        return View("account/forgot.html")

    @site.form("/forgot-password", Access.PUBLIC)
    async def request_reset(request: PageRequest) -> Response:
        asked = request.form.read(ResetRequest, language=request.language.code)
        await shop.accounts.request_reset(asked.email, asked.language)
        return redirect("/forgot-password", done="reset-sent")

    @site.page("/reset-password", Access.PERSONAL)
    async def reset_page(request: PageRequest) -> View | Response:
        has_token = request.query.value("token")
        return View("account/reset.html") if has_token else redirect("/forgot-password")

    @site.form("/reset-password", Access.PERSONAL)
    async def reset(request: PageRequest) -> Response:
        new = request.form.read(Reset, token=request.query.value("token"))
        request.set_session(
            await shop.accounts.reset_password(new.token, new.password, request.session)
        )
        return redirect("/account", done="password-changed")

    @site.page("/account", Access.ACCOUNT)
    async def account(_: PageRequest) -> View:
        """Needs no service, so signing out always works."""
        return View("account/overview.html")

    @site.form("/sign-out", Access.PERSONAL, at="/account")
    async def sign_out(request: PageRequest) -> Response:
        if request.session:
            await shop.accounts.sign_out(request.session)
        request.set_session(None)
        return redirect("/", done="signed-out")

    @site.page("/addresses", Access.ACCOUNT)
    async def addresses(request: PageRequest) -> View:
        saved = await shop.addresses.of(request.customer.customer_id)
        return View("account/addresses.html", addresses=saved)

    @site.form("/addresses", Access.ACCOUNT)
    async def save_address(request: PageRequest) -> Response:
        await shop.addresses.save(request.customer.customer_id, request.form.read(NewAddress).text)
        return redirect("/addresses", done="saved")

    @site.form("/addresses/{id}/delete", Access.ACCOUNT, at="/addresses")
    async def delete_address(request: PageRequest) -> Response:
        await shop.addresses.delete(request.customer.customer_id, request.path_params["id"])
        return redirect("/addresses")
