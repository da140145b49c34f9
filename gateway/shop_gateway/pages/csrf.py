"""Protection against cross-site request forgery (CSRF). It needs no session.

A form must repeat a random cookie, which another site cannot read (a double-submit cookie). A page
on another port of this host could plant that cookie, so the request's origin is checked too.
"""

import hmac
import re
import secrets

from starlette.datastructures import Headers

from shop_chassis.errors import Denied

_TOKEN = re.compile(r"[0-9a-f]{32}")


def token(cookie: str) -> str:
    """The browser's token, or a new one."""
    return cookie if _TOKEN.fullmatch(cookie) else secrets.token_hex(16)


def check(headers: Headers, expected: str, given: str) -> None:
    if not (_same_origin(headers) and hmac.compare_digest(expected.encode(), given.encode())):
        raise Denied("forged-form", "That form is too old, or not ours. Reload it and try again.")


def _same_origin(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is None or origin.partition("://")[2] == headers.get("host")
