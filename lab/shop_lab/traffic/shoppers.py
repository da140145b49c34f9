"""What shoppers do. Each method is an action for `pacing.py`, and records one sample."""

import itertools
import random
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from shop_lab.traffic.client import Client, Reply
from shop_lab.traffic.pacing import Action
from shop_lab.traffic.samples import Recorder
from shop_ops.errors import ShopError

API = "/api/v1"
PAGES = ("home", "category", "search", "product")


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
        self._categories: list[str] = []
        self._words: list[str] = []
        self._turns = itertools.count()

    async def arrive(self, guests: int = 200, most_products: int = 100) -> None:
        """Learn the catalog, and open the guests' sessions."""
        cursor = ""
        while cursor is not None and len(self.skus) < most_products:
            page = await self._need("GET", f"{API}/products?limit=100&cursor={cursor}")
            stocked = [each for each in page["items"] if (each["available"] or 0) >= 1000]
            self.skus += [each["sku"] for each in stocked]
            self._words += [quote(each["name"].split()[0]) for each in stocked]
            cursor = page["next_cursor"]
        if not self.skus:
            raise ShopError("No product has 1,000 units in stock. Run `shop heal --restock`.")
        categories = await self._need("GET", f"{API}/categories")
        self._categories = [quote(each["slug"]) for each in categories["items"]]
        self.tokens = [
            (await self._need("POST", f"{API}/sessions", {}))["token"] for _ in range(guests)
        ]

    def mix(self, weights: Mapping[Action, float]) -> Action:
        actions, totals = list(weights), list(itertools.accumulate(weights.values()))
        return lambda due: self.random.choices(actions, cum_weights=totals)[0](due)

    def browsing(self) -> Action:
        return self.mix({self.home: 1, self.category: 2, self.search: 1, self.product: 6})

    def shopping(self) -> Action:
        return self.mix({self.browsing(): 7, self.cart: 0.5, self.history: 0.5, self.checkout: 2})

    async def home(self, due: float) -> Reply:
        return await self.get("home", "/", due)

    async def category(self, due: float) -> Reply:
        return await self.get(
            "category", f"/categories/{self.random.choice(self._categories)}", due
        )

    async def search(self, due: float) -> Reply:
        return await self.get("search", f"/search?q={self.random.choice(self._words)}", due)

    async def product(self, due: float) -> Reply:
        return await self.get("product", f"/products/{self.random.choice(self.skus)}", due)

    async def product_json(self, due: float) -> Reply:
        return await self.get(
            "product_json", f"{API}/products/{self.random.choice(self.skus)}", due
        )

    async def cart(self, due: float) -> Reply:
        return await self.get("cart", f"{API}/cart", due, self.next_token())

    async def history(self, due: float) -> Reply:
        return await self.get("history", f"{API}/orders", due, self.next_token())

    async def checkout(self, due: float, skus: list[str] | None = None, **details: str) -> Reply:
        """One to three products, unless `skus` says which."""
        skus = skus or self.random.sample(self.skus, min(self.random.randint(1, 3), len(self.skus)))
        body = {
            "lines": [{"sku": sku, "quantity": 1} for sku in skus],
            "email": "shopper@example.com",
            "address": "House 12, Road 5, Dhanmondi, Dhaka",
            "card": self.random.choice(self.cards),
            **details,
        }
        self.attempts.append(Attempt(self.next_token(), uuid.uuid4().hex, body))
        return self.recorder.add("checkout", due, await self.submit(self.attempts[-1]))

    async def submit(self, attempt: Attempt) -> Reply:
        """Send a checkout, or send it again under the same key."""
        key = {"idempotency-key": attempt.key}
        reply = await self.client.send("POST", f"{API}/orders", attempt.body, attempt.token, key)
        attempt.status = reply.status
        if reply.status in (201, 202, 402, 409, 422):
            told = reply.json()
            attempt.order_id = told.get("id") or told.get("order_id")
            attempt.total_minor = told.get("total_minor")
        return reply

    async def get(self, kind: str, path: str, due: float, token: str = "") -> Reply:
        return self.recorder.add(kind, due, await self.client.send("GET", path, None, token))

    def next_token(self) -> str:
        return self.tokens[next(self._turns) % len(self.tokens)]

    async def _need(self, method: str, path: str, body: object = None) -> Any:
        reply = await self.client.send(method, path, body)
        if not 200 <= reply.status < 300:
            raise ShopError(f"{method} {path} got {reply.status or 'no answer'}. Is the shop up?")
        return reply.json()
