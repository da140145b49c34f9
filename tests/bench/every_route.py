"""Visit every page and API route in turn, as one user, and time each answer by route."""

import random
import re
from collections import defaultdict

from tests.clients import PASSWORD, Shopper, Staff, eventually, mail_to, new_email, unique
from tests.pages.visitor import DETAILS, Visitor

WORDS = "rice", "hilsa", "padma tea", "mustrad", "ইলিস", "premium soap", "cotton", "ma", "চাল"
_PARAMETER = re.compile(r"(?<=/)([0-9a-f-]{36}|[A-Z][^/]*)|(?<=/categories/).+")


class EveryRoute:
    def __init__(self, stack, regular):
        self.stack, self.rng, self.ms = stack, random.Random(1), defaultdict(list)
        self.member, self.staff, self.guest = (
            Shopper(stack, **regular),
            Staff(stack),
            Shopper(stack),
        )
        self.visitor, self.clerk = Visitor(stack), Visitor(stack)
        for client in self.member, self.staff, self.guest:
            client.__enter__()
        self.visitor.fill("/sign-in", **regular)
        self.clerk.fill("/sign-in", **stack.staff())
        for client in self.member, self.staff, self.guest, self.visitor, self.clerk:
            client.event_hooks["response"] = [self._time]

    def visit(self, skus, lines, reviewed):
        chosen = self.rng.sample(skus, lines)
        self._browse(chosen[0], reviewed)
        self._buy(chosen)
        self._sign_up()
        self._manage(chosen[0], reviewed)

    def _time(self, response):
        response.read()
        route = f"{response.request.method} {_PARAMETER.sub('*', response.url.path)}"
        assert response.status_code < 400, (route, response.text[-2000:])
        assert "x-degraded" not in response.headers, route
        self.ms[route].append(1000 * response.elapsed.total_seconds())

    def _browse(self, sku, reviewed):
        api, pick = self.member, self.rng.choice
        slug = pick(api.get("/categories").json()["items"])["slug"]
        for path in f"/products/{sku}", f"/products/{sku}/bought-together", "/currencies":
            api.get(path)
        for sort in "relevance", "name", "price", "-price", "newest":
            search = {"q": pick(WORDS), "sort": sort, "category": pick(["", "", slug])}
            cursor = api.get("/products", params=search).json()["next_cursor"]
            api.get("/products", params=search | {"cursor": cursor or ""})
        api.get(f"/products/{reviewed}/reviews")
        api.put(f"/products/{reviewed}/review", json={"rating": 4, "text": unique("text")})
        self.visitor.fill(f"/products/{reviewed}", f"/products/{reviewed}/review", rating="5")
        for path in "/", "/categories", f"/categories/{slug}", f"/search?q={pick(WORDS)}":
            self.visitor.get(path)
        self.visitor.prefer()

    def _buy(self, skus):
        api, visitor = self.member, self.visitor
        placed = api.buy(dict.fromkeys(skus, 1))["id"]
        api.post(f"/orders/{placed}/cancel")
        visitor.fill(f"/orders/{placed}", f"/orders/{placed}/reorder")
        api.delete(f"/cart/lines/{skus[0]}")
        api.put(f"/cart/lines/{skus[0]}", json={"quantity": 2})
        cart = api.get("/cart").json()
        seen = {"revision": cart["revision"], "expected_total_minor": cart["total_minor"]}
        api.post("/cart/checkout", json=DETAILS | seen | {"card": "tok_ok"})
        visitor.fill(f"/orders/{placed}", f"/orders/{placed}/reorder")
        visitor.fill("/cart", f"/cart/set/{skus[0]}", quantity="2")
        visitor.add(skus[0])
        visitor.pay(card="tok_ok")
        api.get("/orders")
        messages = api.get("/notifications").json()["items"]
        api.post("/notifications/read", json={"ids": [each["id"] for each in messages]})
        for path in "/orders", "/inbox", "/account", "/addresses":
            visitor.get(path)

    def _sign_up(self):
        api, email = self.guest, new_email()
        api.use(api.post("/accounts", json={"email": email, "password": PASSWORD, "name": "Rina"}))
        api.get("/account")
        address = api.post("/addresses", json={"text": "Sylhet"}).json()["id"]
        api.get("/addresses")
        api.delete(f"/addresses/{address}")
        api.post("/password-resets", json={"email": email})
        (mail,) = eventually(lambda: mail_to(self.stack, email))
        reset = {"token": re.search(r"token=(\w+)", mail["Text"])[1], "password": PASSWORD}
        api.use(api.post("/password-resets/confirm", json=reset))
        api.delete("/sessions/current")
        del api.headers["authorization"]
        api.use(api.post("/sessions", json={"email": email, "password": PASSWORD}))
        with Visitor(self.stack) as stranger:
            stranger.event_hooks["response"] = [self._time]
            for path in "/sign-in", "/sign-up", "/forgot-password", "/reset-password?token=a":
                stranger.get(path)

    def _manage(self, sku, reviewed):
        api = self.staff
        for status in "", "pending", "rejected", "cancelled", "shipped", "paid":
            orders = api.get("/staff/orders", params={"status": status} if status else {}).json()
        first, second = (each["id"] for each in orders["items"][:2])
        api.get(f"/staff/orders/{first}")
        api.post(f"/staff/orders/{first}/ship")
        api.post(f"/staff/orders/{second}/refund")
        review = api.get("/staff/reviews").json()["items"][0]["id"]
        api.put(f"/staff/reviews/{review}", json={"hidden": False})
        api.put(f"/staff/coupons/{unique('C').upper()}", json={"percent_off": 5})
        api.get("/staff/coupons")
        api.put(f"/staff/products/{sku}", json={"description": unique("text")})
        api.put("/staff/products", json={"products": {sku: {"description": unique("text")}}})
        self.clerk.fill(f"/staff/products/{reviewed}", description=unique("text"))
        for path in "", "/orders", "/reviews", "/coupons", "/new-product":
            self.clerk.get(f"/staff{path}")
