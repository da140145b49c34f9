"""The web application: its routes, its lanes, and how a failure is shown."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from shop_chassis.admission import Lane
from shop_chassis.errors import Refused, Unavailable
from shop_gateway import api, problems
from shop_gateway.api.conventions import FAILURES
from shop_gateway.facade.shop import Shop
from shop_gateway.fields import BODY_BYTES


def application(shop: Shop) -> ASGIApp:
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
        app.add_exception_handler(kind, _show_failure)
    api.add_routes(app, shop)

    async def unless_too_large(scope: Scope, receive: Receive, send: Send) -> None:
        for name, value in scope["headers"]:
            if name == b"content-length" and int(value) > BODY_BYTES:
                return await _show(scope, problems.TOO_LARGE)(scope, receive, send)
        await app(scope, receive, send)

    return unless_too_large


def lane_of(scope: Scope) -> Lane:
    """Under overload, browsing is shed before checkout and following an order."""
    path = scope["path"].removeprefix("/api/v1")
    if path.startswith("/orders/") and path.endswith("/events"):
        return Lane.STREAM
    if path.startswith("/orders/") or (
        scope["method"] == "POST" and path in ("/orders", "/checkout", "/cart/checkout")
    ):
        return Lane.CRITICAL
    return Lane.ORDINARY


async def refuse(scope: Scope, receive: Receive, send: Send, error: Unavailable) -> None:
    await _show(scope, problems.of(error))(scope, receive, send)


async def _show_failure(request: Request, error: Exception) -> Response:
    return _show(request.scope, problems.of(error))


def _show(scope: Scope, problem: problems.Problem) -> Response:
    return problem.response()
