"""What shoppers do. Each request is an action for `pacing.py`, and names its kind."""

import itertools
import random
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from shop_lab.traffic.client import Client, Reply
from shop_lab.traffic.samples import Recorder
from shop_ops.errors import ShopError

API = "/api/v1"
PAGES = ("home", "category", "search", "product")

Request = Callable[[], Awaitable[Reply]]


@dataclass(slots=True)
class Attempt:
    """One checkout, and what its shopper was last told."""

    token: str
    key: str
    body: dict[str, Any]
    status: int = 0
    order_id: str | None = None
    total_minor: int | None = None


class Shoppers:
    def __init__(self, base_url: str, *, seed: int = 0, timeout: float = 10) -> None:
        self.client = Client(base_url, timeout)
        self.recorder = Recorder()
        self.random = random.Random(seed)
        self.attempts: list[Attempt] = []
        self.skus: list[str] = []
        self.tokens: list[str] = []
        self.cards = ["tok_ok"]
        self.categories: list[str] = []
        self.words: list[str] = []
        self._turns = itertools.count()

    async def arrive(self, guests: int = 200, most_products: int = 100) -> None:
        """Read the catalog, and open the guests' sessions."""
        cursor = ""
        while cursor is not None and len(self.skus) < most_products:
            page = await self._require("GET", f"{API}/products?limit=100&cursor={cursor}")
            stocked = [each for each in page["items"] if (each["available"] or 0) >= 1000]
            self.skus += [each["sku"] for each in stocked]
            self.words += [quote(each["name"].split()[0]) for each in stocked]
            cursor = page["next_cursor"]
        if not self.skus:
            raise ShopError("No product has 1,000 units in stock. Run `shop heal --restock`.")
        categories = await self._require("GET", f"{API}/categories")
        self.categories = [quote(each["slug"]) for each in categories["items"]]
        self.tokens = [
            (await self._require("POST", f"{API}/sessions", {}))["token"] for _ in range(guests)
        ]

    def mix(self, weights: Mapping[Request, float]) -> Request:
        actions, totals = list(weights), list(itertools.accumulate(weights.values()))
        return lambda: self.random.choices(actions, cum_weights=totals)[0]()

    def browsing(self) -> Request:
        return self.mix({self.home: 1, self.category: 2, self.search: 1, self.product: 6})

    def shopping(self) -> Request:
        return self.mix({self.browsing(): 7, self.cart: 0.5, self.history: 0.5, self.checkout: 2})

    async def home(self) -> Reply:
        return await self.send("home", "/")

    async def category(self) -> Reply:
        return await self.send("category", f"/categories/{self.random.choice(self.categories)}")

    async def search(self) -> Reply:
        return await self.send("search", f"/search?q={self.random.choice(self.words)}")

    async def product(self) -> Reply:
        return await self.send("product", f"/products/{self.random.choice(self.skus)}")

    async def product_json(self) -> Reply:
        return await self.send("product_json", f"{API}/products/{self.random.choice(self.skus)}")

    async def cart(self) -> Reply:
        return await self.send("cart", f"{API}/cart", self.next_token())

    async def history(self) -> Reply:
        return await self.send("history", f"{API}/orders", self.next_token())

    async def checkout(self, skus: list[str] | None = None, **details: str) -> Reply:
        return await self.submit(self.new_attempt(skus, **details))

    def new_attempt(self, skus: list[str] | None = None, **details: str) -> Attempt:
        """An order of one to three products, unless `skus` says which."""
        skus = skus or self.random.sample(self.skus, min(self.random.randint(1, 3), len(self.skus)))
        body = {
            "lines": [{"sku": sku, "quantity": 1} for sku in skus],
            "email": "shopper@example.com",
            "address": "House 12, Road 5, Dhanmondi, Dhaka",
            "card": self.random.choice(self.cards),
            **details,
        }
        self.attempts.append(Attempt(self.next_token(), uuid.uuid4().hex, body))
        return self.attempts[-1]

    async def submit(self, attempt: Attempt) -> Reply:
        """Send a checkout, or send it again under the same idempotency key."""
        key = {"idempotency-key": attempt.key}
        reply = await self.client.send("POST", f"{API}/orders", attempt.body, attempt.token, key)
        reply.kind, attempt.status = "checkout", reply.status
        if reply.status in (201, 202, 402, 409, 422):
            order = reply.json()
            attempt.order_id = order.get("id") or order.get("order_id")
            attempt.total_minor = order.get("total_minor")
        return reply

    async def send(
        self, kind: str, path: str, token: str = "", method: str = "GET", body: object = None
    ) -> Reply:
        reply = await self.client.send(method, path, body, token)
        reply.kind = kind
        return reply

    def next_token(self) -> str:
        return self.tokens[next(self._turns) % len(self.tokens)]

    async def _require(self, method: str, path: str, body: object = None) -> Any:
        reply = await self.client.send(method, path, body)
        if not 200 <= reply.status < 300:
            raise ShopError(f"{method} {path} got {reply.status or 'no answer'}. Is the shop up?")
        return reply.json()
