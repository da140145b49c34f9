"""One request for a page: who is asking, in which language, and what had to be left out."""

from urllib.parse import quote, urlencode

from starlette.requests import Request

from shop.order.v1.order_pb2 import Order
from shop_chassis.errors import Denied
from shop_gateway.facade.sessions import Session
from shop_gateway.pages import csrf
from shop_gateway.pages.cookies import Cookies
from shop_gateway.pages.forms import Form
from shop_gateway.pages.language import BENGALI, ENGLISH, LANGUAGES, Currency


class PageRequest:
    def __init__(self, http: Request, names: Cookies) -> None:
        self.scope = scope = http.scope
        self.path: str = scope["path"]  # after a failed POST, that of the page with the form
        self.path_params: dict[str, str] = {}
        self.query = Form(dict(http.query_params) if scope["query_string"] else None)
        self.form = Form()
        self.degraded: set[str] = set()  # the services that the page had to do without
        self.new_cookies: dict[str, str] = {}
        self._names = names

        cookies = http.cookies
        self.token = cookies.get(names.session, "")
        self.session: Session | None = None
        self.authenticated = not self.token  # False until the token has been looked up
        self.cart_units = 0
        self.already_ordered: Order | None = None  # why a checkout's form was not used

        prefers_bengali = http.headers.get("accept-language", "").startswith("bn")
        chosen = LANGUAGES.get(cookies.get(names.language, ""))
        self.language = chosen or (BENGALI if prefers_bengali else ENGLISH)
        self.currency_code = cookies.get(names.currency, "")  # empty for taka
        self.currency: Currency | None = None  # once its rate is known

        self.csrf = csrf.token(held := cookies.get(names.csrf, ""))
        self.csrf_is_new = self.csrf != held

    @property
    def customer(self) -> Session:
        """A guest or an account."""
        if self.session is None:
            raise Denied("not-signed-in", "Sign in to an account first.")
        return self.session

    @property
    def here(self) -> str:
        """This page's URL, to come back to."""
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
        self.new_cookies[self._names.session] = session.token if session else ""

    def set_language(self, code: str) -> None:
        self.new_cookies[self._names.language] = code

    def set_currency(self, code: str) -> None:
        self.new_cookies[self._names.currency] = code
