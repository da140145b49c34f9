"""A browser without a browser: it keeps cookies, reads pages and submits their forms."""

import re
from html.parser import HTMLParser

import httpx

from tests.clients import PASSWORD, new_email

DETAILS = {"email": "rina@example.com", "address": "House 12, Road 5, Dhanmondi, Dhaka"}


class Page(HTMLParser):
    """`text` is what the main part says, and `forms` has each form's values by its action."""

    def __init__(self, response):
        super().__init__()
        self.status, self.headers, self.html = response.status_code, response.headers, response.text
        self.path = response.url.raw_path.decode()
        self.degraded = response.headers.get("x-degraded", "")
        self.forms, self.links, self._words = {}, [], []
        self._form, self._area, self._select, self._in_main = {}, None, None, False
        self.feed(response.text)
        self.text = " ".join(" ".join(self._words).split())
        self.skus = re.findall(r'<li class="card">\s*<a href="/products/([^"]+)"', self.html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self._in_main |= tag == "main"
        if tag == "form":
            self._form = self.forms[given.get("action", "")] = {}
        elif tag == "a":
            self.links.append(given)
        elif tag == "textarea":
            self._area = given["name"]
            self._form[self._area] = ""
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and "selected" in given:
            self._form[self._select] = given["value"]
        elif tag == "input" and ("checked" in given or given.get("type") not in _TICKED):
            self._form[given["name"]] = given.get("value", "on")

    def handle_endtag(self, tag):
        self._area = None
        self._in_main &= tag != "main"

    def handle_data(self, data):
        if self._area:
            self._form[self._area] = data
        elif self._in_main:
            self._words.append(data)

    @property
    def next(self):
        return next((link["href"] for link in self.links if link.get("rel") == "next"), None)


_TICKED = "radio", "checkbox"


class Visitor(httpx.Client):
    def __init__(self, stack):
        super().__init__(
            base_url=stack.url("shop"), follow_redirects=True, verify=False, timeout=10
        )

    def open(self, path):
        return Page(self.get(path))

    def submit(self, page, action, **typed):
        return Page(self.post(action or page.path, data=page.forms[action] | typed))

    def fill(self, path, action=None, **typed):
        return self.submit(self.open(path), action or path, **typed)

    def add(self, sku, quantity="1"):
        return self.fill(f"/products/{sku}", f"/cart/add/{sku}", quantity=quantity)

    def pay(self, page=None, **typed):
        return self.submit(page or self.open("/checkout"), "/checkout", **DETAILS | typed)

    def sign_up(self, name="Rina"):
        email = new_email()
        assert self.fill("/sign-up", name=name, email=email, password=PASSWORD).path == "/"
        return email

    def prefer(self, **choices):
        return self.fill("/preferences", **choices)

    @property
    def session_cookie(self):
        return next((each for each in self.cookies.jar if each.name.endswith("-session")), None)
