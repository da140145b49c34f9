"""One request for a page: who is asking, in which language, and what had to be left out."""

from urllib.parse import quote, urlencode

from starlette.requests import cookie_parser
from starlette.types import Scope

from shop.order.v1.order_pb2 import Order
from shop_chassis.errors import Denied
from shop_gateway.facade.sessions import Session
from shop_gateway.pages import csrf
from shop_gateway.pages.cookies import Cookies
from shop_gateway.pages.forms import Form
from shop_gateway.pages.language import BENGALI, ENGLISH, LANGUAGES, Currency


class PageRequest:
    def __init__(self, scope: Scope, names: Cookies) -> None:
        self.scope = scope
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.path: str = scope["path"]  # after a failed POST, that of the page with the form
        self.path_params: dict[str, str] = {}  # from the path
        self.query = Form()
        self.form = Form()
        self.degraded: set[str] = set()  # the services that the page had to do without
        self.set_cookies: list[tuple[bytes, bytes]] = []
        self._names = names

        jar = self.headers.get(b"cookie")
        cookies = cookie_parser(jar.decode("latin-1")) if jar else {}
        self.token = cookies.get(names.session, "")
        self.session: Session | None = None
        self.authenticated = not self.token  # False while Redis has not said whose the token is
        self.cart_units = 0
        self.already_ordered: Order | None = None  # why a checkout's form was not used

        prefers_bengali = self.headers.get(b"accept-language", b"").startswith(b"bn")
        chosen = LANGUAGES.get(cookies.get(names.language, ""))
        self.language = chosen or (BENGALI if prefers_bengali else ENGLISH)
        self.currency_code = cookies.get(names.currency, "")  # empty for taka
        self.currency: Currency | None = None  # once its rate is known

        self.csrf = csrf.token(held := cookies.get(names.csrf, ""))
        if self.csrf != held:
            self.set_cookies.append(names.header(names.csrf, self.csrf))

    @property
    def customer(self) -> Session:
        """A guest or an account."""
        if self.session is None:
            raise Denied("not-signed-in", "Sign in to an account first.")
        return self.session

    @property
    def here(self) -> str:
        """The address to come back to."""
        return quote(self.path) + self.query_suffix

    @property
    def query_suffix(self) -> str:
        query = self.scope["query_string"]
        return f"?{quote(query, safe='%&=+')}" if query else ""

    def link(self, **changes: str) -> str:
        """This page, with other values in its query. An empty value is left out."""
        values = self.query.data | {"done": ""} | changes
        query = urlencode({name: value for name, value in values.items() if value})
        return quote(self.path) + (f"?{query}" if query else "")

    def set_session(self, session: Session | None) -> None:
        self.session, self.authenticated = session, True
        token = session.token if session else ""
        self.set_cookies.append(self._names.header(self._names.session, token))

    def prefer_language(self, code: str) -> None:
        self.set_cookies.append(self._names.header(self._names.language, code))

    def prefer_currency(self, code: str) -> None:
        self.set_cookies.append(self._names.header(self._names.currency, code))
