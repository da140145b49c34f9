"""Protection against cross-site request forgery (CSRF). It needs no session.

A form must repeat a random cookie, which another site cannot read (a double-submit cookie). A page
on another port of this host could plant that cookie, so the request's origin is checked too.
"""

import hmac
import re
import secrets
from collections.abc import Mapping

from shop_chassis.errors import Denied

_TOKEN = re.compile(r"[0-9a-f]{32}")


def token(cookie: str) -> str:
    """The browser's token, or a new one."""
    return cookie if _TOKEN.fullmatch(cookie) else secrets.token_hex(16)


def check(headers: Mapping[bytes, bytes], expected: str, given: str) -> None:
    if not (_same_origin(headers) and hmac.compare_digest(expected.encode(), given.encode())):
        raise Denied("forged-form", "That form is too old, or not ours. Reload it and try again.")


def _same_origin(headers: Mapping[bytes, bytes]) -> bool:
    if site := headers.get(b"sec-fetch-site"):
        return site in (b"same-origin", b"none")
    origin = headers.get(b"origin")
    return origin is None or origin.partition(b"://")[2] == headers.get(b"host")
