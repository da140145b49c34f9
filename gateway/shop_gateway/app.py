"""The web application: the API and the pages, their priority under overload, and refusals."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import Receive, Scope, Send

from shop_chassis.admission import OVERLOADED, Lane
from shop_chassis.errors import Refused, Unavailable
from shop_gateway import pages, problems
from shop_gateway.api import accounts, cart, orders, products, staff
from shop_gateway.api.conventions import FAILURES
from shop_gateway.facade.shop import Shop
from shop_gateway.fields import BODY_BYTES
from shop_gateway.pages.cookies import Cookies

_API = ("/api/", "/openapi.json")
# Rendered ahead: under overload, CPU spent on refusals is taken from the requests being served.
_BUSY = (
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">'
    "<title>Bazarghar</title><h1>The shop is very busy</h1><p>Try again in a moment."
    '<p lang="bn">দোকানে এখন খুব ভিড়। একটু পরে আবার চেষ্টা করুন।'
).encode()
# An edge that sends this header treats this status as backpressure, and answers the shopper 503.
_BACK_PRESSURE, _BACK_PRESSURE_STATUS = (b"x-back-pressure", b"yes"), 529


class Application:
    def __init__(self, shop: Shop, cookies: Cookies) -> None:
        self._api = _json_api(shop)
        self._pages = pages.storefront(shop, cookies)
        self._forms = RequestBodyLimitMiddleware(self._pages, BODY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Starlette's own limit would answer these in plain text.
        for name, value in scope["headers"]:
            if name == b"content-length" and int(value) > BODY_BYTES:
                return await self._error_response(scope, problems.TOO_LARGE)(scope, receive, send)
        if scope["path"].startswith(_API):
            await self._api(scope, receive, send)
        elif scope["method"] == "POST":
            await self._forms(scope, receive, send)
        else:
            await self._pages(scope, receive, send)

    async def refuse(self, scope: Scope, receive: Receive, send: Send, error: Unavailable) -> None:
        problem, overloaded = problems.of(error), error.reason == OVERLOADED
        if overloaded and scope["method"] == "GET" and not scope["path"].startswith(_API):
            response = Response(_BUSY, problem.status, problem.headers, "text/html")
        else:
            response = self._error_response(scope, problem)
        if overloaded and _BACK_PRESSURE in scope["headers"]:
            response.status_code = _BACK_PRESSURE_STATUS
        await response(scope, receive, send)

    def _error_response(self, scope: Scope, problem: problems.Problem) -> Response:
        if scope["path"].startswith(_API):
            return problem.for_request(scope).response()
        return self._pages.error_page(scope, problem)


def lane_of(scope: Scope) -> Lane:
    """Under overload, browsing is shed before checkout and following an order."""
    path = scope["path"].removeprefix("/api/v1")
    if path.startswith("/orders/") and path.endswith("/events"):
        return Lane.STREAM
    if path.startswith("/orders/") or path == "/checkout":
        return Lane.CRITICAL
    if scope["method"] == "POST" and path in ("/orders", "/cart/checkout"):
        return Lane.CRITICAL
    return Lane.ORDINARY


def _json_api(shop: Shop) -> FastAPI:
    app = FastAPI(
        title="Bazarghar",
        version="1",
        summary="Money is in paisa, a hundredth of a taka. Errors are RFC 9457 problems.",
        docs_url=None,  # those pages load scripts from a CDN
        redoc_url=None,
        responses=FAILURES,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for kind in Refused, Unavailable, RequestValidationError, HTTPException, Exception:
        app.add_exception_handler(kind, _as_problem)
    app.state.accounts = shop.accounts
    for module in products, orders, cart, accounts, staff:  # the busiest first
        module.add_routes(app, shop)
    return app


async def _as_problem(request: Request, error: Exception) -> Response:
    return problems.of(error).for_request(request.scope).response()
