"""The shop's cookies. No script can read them, and no other site's form can send them.

Browsers share cookies between the ports of a host, so each stack marks the names as its own.
"""

import hmac

from shop_gateway.facade.sessions import LIFETIME


class Cookies:
    def __init__(self, public_url: str, stack_key: str) -> None:
        self.secure = public_url.lower().startswith("https:")
        mark = hmac.digest(stack_key.encode(), b"cookie names", "sha256")[:4].hex()
        prefix = f"{'__Host-' if self.secure else ''}shop-{mark}"
        self.session = f"{prefix}-session"
        self.csrf = f"{prefix}-csrf"
        self.language = f"{prefix}-language"
        self.currency = f"{prefix}-currency"
        self._flags = "Path=/; HttpOnly; SameSite=Lax" + ("; Secure" if self.secure else "")

    def header(self, name: str, value: str) -> tuple[bytes, bytes]:
        """An empty value deletes the cookie."""
        cookie = f"{name}={value}; Max-Age={LIFETIME if value else 0}; {self._flags}"
        return b"set-cookie", cookie.encode()
