"""Routes a request to its page, and does what every page needs around it.

A page is a function from a `PageRequest` to a `View`. It runs concurrently with the calls for the
page's header. A form's handler redirects (post/redirect/get) or raises: then the page that holds
the form is shown again, with the reason and with what was typed.
"""

import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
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
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.views import View

Handler = Callable[[PageRequest], Coroutine[Any, Any, View | Response]]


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
    form_at: "Route | None" = None  # for a POST, the page that holds its form


class Site:
    def __init__(self, shop: Shop, cookies: Cookies) -> None:
        self._shop = shop
        self._cookies = cookies
        self._routes: dict[str, dict[str, Route]] = {"GET": {}, "POST": {}}

    def page(
        self, path: str, access: Access, *, prices: bool = False
    ) -> Callable[[Handler], Handler]:
        return self._decorator("GET", path, access, prices, None)

    def form(self, path: str, access: Access, *, at: str = "") -> Callable[[Handler], Handler]:
        """`at` is the page that holds the form, if that has another path."""
        return self._decorator("POST", path, access, False, self._routes["GET"][at or path])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._respond(Request(scope, receive))
        await response(scope, receive, send)

    def error_page(self, scope: Scope, problem: problems.Problem) -> Response:
        """Makes no call to a service, so it is cheap under overload."""
        request = PageRequest(Request(scope), self._cookies)
        with suppress(HTTPException):
            self._find(request)  # so that "try again" leads to a page, even after a POST
        response = responses.failure(request, problem)
        return responses.finish(request, response, self._cookies, public=False)

    async def _respond(self, http: Request) -> Response:
        request, public = PageRequest(http, self._cookies), False
        try:
            if request.path.startswith(assets.PREFIX) and http.method in ("GET", "HEAD"):
                return assets.serve(request.path)
            route = http.scope["route"] = self._find(request)
            public = route.access is Access.PUBLIC
            if route.form_at:
                request.form = await Form.from_body(http)
                csrf.check(http.headers, request.csrf, request.form.value("csrf"))
                response = await self._submit(route, route.form_at, request)
            else:
                response = await self._show(route, request)
        except Exception as error:
            if (problem := problems.of(error)).status == 500:
                log.exception("a page failed")
            response = responses.failure(request, problem)
        return responses.finish(request, response, self._cookies, public=public)

    async def _show(self, route: Route, request: PageRequest) -> Response:
        if route.access is not Access.PUBLIC:
            await self._authorize(route, request)
        if request.token or request.currency_code:
            answer, _, _ = await self._shop.fan_out(
                route.handler(request),
                self._load_header(request),
                self._load_currency(route, request),
            )
        else:
            answer = await route.handler(request)
        return responses.page(request, answer) if isinstance(answer, View) else answer

    async def _submit(self, route: Route, form_at: Route, request: PageRequest) -> Response:
        if route.access is not Access.PUBLIC:
            await self._authorize(route, request)
        try:
            answer = await route.handler(request)
        except (Refused, Unavailable) as error:
            responses.note_problem(request, problems.of(error))
            return await self._show(form_at, request)
        assert isinstance(answer, Response)
        return answer

    async def _authorize(self, route: Route, request: PageRequest) -> None:
        await self._authenticate(request)
        if route.access is Access.ACCOUNT:
            require_account(request.customer)
        elif route.access is Access.STAFF:
            require_staff(require_account(request.customer))

    async def _authenticate(self, request: PageRequest) -> None:
        if not request.authenticated:
            request.session = await self._shop.accounts.authenticate(request.token)
            request.authenticated = True

    async def _load_header(self, request: PageRequest) -> None:
        """The name and the cart's count in the header, which a page can do without."""
        carts = self._shop.carts
        try:
            with deadline.within(carts.dependency.rules.try_timeout):
                await self._authenticate(request)
                if request.session:
                    cart = await carts.get(request.session)
                    request.cart_units = sum(cart.units.values())
        except Unavailable as error:
            carts.dependency.fall_back(error)
            request.degraded.add("redis")

    async def _load_currency(self, route: Route, request: PageRequest) -> None:
        if route.prices and request.currency_code:
            if (rates := await self._shop.quotes.currencies()) is None:
                request.degraded.add("pricing")
            elif rate := rates.get(request.currency_code):
                request.currency = Currency(request.currency_code, rate)

    def _decorator(
        self, method: str, path: str, access: Access, prices: bool, form_at: Route | None
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            pattern = compile_path(path)[0]
            self._routes[method][path] = Route(path, pattern, handler, access, prices, form_at)
            return handler

        return add

    def _find(self, request: PageRequest) -> Route:
        method = request.scope["method"]
        for route in self._routes.get("GET" if method == "HEAD" else method, {}).values():
            if found := route.pattern.fullmatch(request.path):
                request.path_params = found.groupdict()
                if route.form_at:
                    request.path = route.form_at.path.format_map(request.path_params)
                return route
        if allowed := [
            "GET, HEAD" if method == "GET" else method
            for method, routes in self._routes.items()
            if any(route.pattern.fullmatch(request.path) for route in routes.values())
        ]:
            headers = {"allow": ", ".join(allowed)}
            raise HTTPException(405, "That page cannot be opened in this way", headers)
        raise HTTPException(404, "There is no such page")
