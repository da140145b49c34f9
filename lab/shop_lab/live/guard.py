"""Protect the live view, which has no login, against CSRF, DNS rebinding and framing.

Only its own page is trusted: the shop and Mailpit share its host name, and are refused too. Any
program other than a browser that can reach the port is let in.
"""

from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
EXPORTS, TARGETS = "/v1/traces", "/api/targets"
_PROBES = ("/live", "/ready")
_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    b"require-trusted-types-for 'script'"
)
_HEADERS = (
    (b"content-security-policy", _POLICY),
    (b"x-frame-options", b"DENY"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),
)


class CrossSiteGuard:
    def __init__(self, app: ASGIApp, more_hosts: Collection[str]) -> None:
        self._app = app
        self._hosts = {*LOOPBACK, *more_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        reason = self._reason_to_refuse(scope["method"], scope["path"], Headers(scope=scope))
        answer = JSONResponse({"detail": reason}, 403) if reason else self._app
        await answer(scope, receive, send_guarded)

    def _reason_to_refuse(self, method: str, path: str, headers: Headers) -> str | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if path in _PROBES or (path, host) == (TARGETS, "lab:8000"):  # as Prometheus calls it
            return None
        if path == EXPORTS:  # services call the lab by another name, and only browsers send Origin
            return "Traces are taken from services, not from pages." if origin else None
        # DNS rebinding: a site can point its own name at 127.0.0.1, and be the same origin.
        if (host if host.endswith("]") else host.rsplit(":", 1)[0]) not in self._hosts:
            return "Open the live view as localhost, or list this host name in SHOP_LAB_HOSTS."
        if (method, path) == ("GET", "/") and headers.get("sec-fetch-dest") == "document":
            return None  # a link from elsewhere
        own_origin = origin is None or origin.partition("://")[2] == host
        if not own_origin or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            return "Another site may not use the live view."
        # No form can send this type, and no other site's script can without a CORS preflight.
        if method == "POST" and not headers.get("content-type", "").startswith("application/json"):
            return "Send application/json."
        return None
