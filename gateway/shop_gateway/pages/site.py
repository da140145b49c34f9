"""Routes a request to its page, and does what every page needs around it.

A page is a function from a `Visit` to a `View`. It runs side by side with the calls for the
header, so it waits only for the slowest. A form's handler redirects, or raises: then the page that
holds the form is shown again, with the reason and with what was typed.
"""

import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from shop_chassis import deadline
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.telemetry.logs import log
from shop_gateway import problems
from shop_gateway.facade.accounts import require_account, require_staff
from shop_gateway.facade.shop import Shop
from shop_gateway.pages import assets, csrf, responses
from shop_gateway.pages.cookies import Cookies
from shop_gateway.pages.forms import Form
from shop_gateway.pages.language import Currency
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit

Handler = Callable[[Visit], Coroutine[Any, Any, View | Response]]


class Access(Enum):
    PUBLIC = auto()  # works while Redis is down
    PERSONAL = auto()  # needs to know the session, if there is one
    ACCOUNT = auto()
    STAFF = auto()


@dataclass(frozen=True, slots=True)
class Route:
    path: str
    pattern: re.Pattern[str]
    handler: Handler
    access: Access
    prices: bool = False  # shows them, so it needs the rate of the visitor's currency
    form_at: "Route | None" = None


class Site:
    def __init__(self, shop: Shop, cookies: Cookies) -> None:
        self._shop = shop
        self._cookies = cookies
        self._routes: dict[str, dict[str, Route]] = {"GET": {}, "POST": {}}

    def page(
        self, path: str, access: Access, *, prices: bool = False
    ) -> Callable[[Handler], Handler]:
        return self._adder("GET", path, access, prices, None)

    def form(self, path: str, access: Access, *, at: str = "") -> Callable[[Handler], Handler]:
        """`at` is the page that holds the form, if that has another path."""
        return self._adder("POST", path, access, False, self._routes["GET"][at or path])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].startswith(assets.PREFIX) and scope["method"] in ("GET", "HEAD"):
            response = assets.serve(scope["path"]) or await self._respond(scope, receive)
        else:
            response = await self._respond(scope, receive)
        await response(scope, receive, send)

    def turn_away(self, scope: Scope, problem: problems.Problem) -> Response:
        """An error page that costs no call."""
        visit = Visit(scope, self._cookies)
        with suppress(HTTPException):
            self._find(visit)  # so that "try again" leads to a page, even after a POST
        response = responses.failure(visit, problem)
        return responses.finish(visit, response, public=False, secure=self._cookies.secure)

    async def _respond(self, scope: Scope, receive: Receive) -> Response:
        visit, public = Visit(scope, self._cookies), False
        try:
            route = scope["route"] = self._find(visit)
            public = route.access is Access.PUBLIC
            visit.query = Form(scope["query_string"])
            if route.form_at:
                visit.form = await Form.receive(receive)
                csrf.check(visit.headers, visit.csrf, visit.form.value("csrf"))
                response = await self._submit(route, route.form_at, visit)
            else:
                response = await self._show(route, visit)
        except Exception as error:
            if (problem := problems.of(error)).status == 500:
                log.exception("a page failed")
            response = responses.failure(visit, problem)
        return responses.finish(visit, response, public=public, secure=self._cookies.secure)

    async def _show(self, route: Route, visit: Visit) -> Response:
        if route.access is not Access.PUBLIC:
            await self._admit(route, visit)
        if visit.token or visit.currency_code:
            answer, _, _ = await self._shop.fan_out(
                route.handler(visit), self._greet(visit), self._convert(route, visit)
            )
        else:
            answer = await route.handler(visit)
        return responses.page(visit, answer) if isinstance(answer, View) else answer

    async def _submit(self, route: Route, form_at: Route, visit: Visit) -> Response:
        if route.access is not Access.PUBLIC:
            await self._admit(route, visit)
        try:
            answer = await route.handler(visit)
        except (Refused, Unavailable) as error:
            responses.note(visit, problems.of(error))
            return await self._show(form_at, visit)
        assert isinstance(answer, Response)
        return answer

    async def _admit(self, route: Route, visit: Visit) -> None:
        await self._identify(visit)
        if route.access is Access.ACCOUNT:
            require_account(visit.customer)
        elif route.access is Access.STAFF:
            require_staff(require_account(visit.customer))

    async def _identify(self, visit: Visit) -> None:
        if not visit.identified:
            visit.session = await self._shop.accounts.identify(visit.token)
            visit.identified = True

    async def _greet(self, visit: Visit) -> None:
        """The name and the cart's count in the header, which a page can do without."""
        carts = self._shop.carts
        try:
            with deadline.within(carts.dependency.rules.try_timeout):
                await self._identify(visit)
                if visit.session:
                    cart = await carts.get(visit.session)
                    visit.cart_units = sum(cart.units.values())
        except Unavailable as error:
            carts.dependency.fall_back(error)
            visit.degraded.add("redis")

    async def _convert(self, route: Route, visit: Visit) -> None:
        if route.prices and visit.currency_code:
            if (rates := await self._shop.quotes.currencies()) is None:
                visit.degraded.add("pricing")
            elif rate := rates.get(visit.currency_code):
                visit.currency = Currency(visit.currency_code, rate)

    def _adder(
        self, method: str, path: str, access: Access, prices: bool, form_at: Route | None
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            pattern = compile_path(path)[0]
            self._routes[method][path] = Route(path, pattern, handler, access, prices, form_at)
            return handler

        return add

    def _find(self, visit: Visit) -> Route:
        method = visit.scope["method"]
        for route in self._routes.get("GET" if method == "HEAD" else method, {}).values():
            if found := route.pattern.fullmatch(visit.path):
                visit.params = found.groupdict()
                if route.form_at:
                    visit.path = route.form_at.path.format_map(visit.params)
                return route
        if allowed := [
            "GET, HEAD" if method == "GET" else method
            for method, routes in self._routes.items()
            if any(route.pattern.fullmatch(visit.path) for route in routes.values())
        ]:
            headers = {"allow": ", ".join(allowed)}
            raise HTTPException(405, "That page cannot be opened in this way", headers)
        raise HTTPException(404, "There is no such page")
