"""The shop's cookies. No script can read them, and no other site's form can send them.

Browsers share cookies between the ports of a host, so each stack has cookie names of its own.
"""

import hmac

from starlette.responses import Response

from shop_gateway.facade.sessions import LIFETIME


class Cookies:
    def __init__(self, public_url: str, stack_key: str) -> None:
        self.secure = public_url.lower().startswith("https:")
        stack = hmac.digest(stack_key.encode(), b"cookie names", "sha256")[:4].hex()
        prefix = f"{'__Host-' if self.secure else ''}shop-{stack}"
        self.session = f"{prefix}-session"
        self.csrf = f"{prefix}-csrf"
        self.language = f"{prefix}-language"
        self.currency = f"{prefix}-currency"

    def set(self, response: Response, name: str, value: str) -> None:
        """An empty value deletes the cookie."""
        max_age = LIFETIME if value else 0
        response.set_cookie(name, value, max_age, secure=self.secure, httponly=True, samesite="lax")

    def set_csrf(self, response: Response, token: str) -> None:
        """Every request without cookies gets this one, so it does not go through `set_cookie`.

        That would add 24 µs to the 100 that a product page takes to make.
        """
        flags = "HttpOnly; Path=/; SameSite=lax" + ("; Secure" if self.secure else "")
        cookie = f"{self.csrf}={token}; Max-Age={LIFETIME}; {flags}"
        response.raw_headers.append((b"set-cookie", cookie.encode()))
