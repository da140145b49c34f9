"""An open-loop locust user: it starts one action each second, however slow the shop is.

An ordinary locust user waits for each answer, so a slow shop gets less load and looks better than
it is (coordinated omission). Here the number of users is the number of arrivals a second. Each
arrival runs in a greenlet of its own, and is timed from its scheduled start.
"""

import json
import random
import time
import uuid
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import gevent
from locust import FastHttpUser, task

from kit import open_files
from kit.catalog import API, catalog
from kit.stats import Outcome, stats

PAGE_TIMEOUT = 2  # seconds before a shopper gives up on a page
API_TIMEOUT = 12  # the same for anything else

_OUTCOMES = {200: Outcome.GOOD, 201: Outcome.GOOD, 202: Outcome.DEGRADED, 429: Outcome.REFUSED}


class Shopper(FastHttpUser):
    abstract = True
    host = "http://127.0.0.1:8080"
    concurrency = 2 * API_TIMEOUT
    refreshes = 0  # how often a slow page is asked for again

    def on_start(self) -> None:
        self._token = ""
        self._due = time.time() + random.random()

    @task
    def keep_schedule(self) -> None:
        while True:
            gevent.sleep(self._due - time.time())
            stats.count("offered", self._due)
            gevent.spawn(lambda due: stats.ended(due, self.arrive(due)), self._due)
            self._due += 1

    def arrive(self, due: float) -> Outcome:
        """What one arrival does. This is the mix of an ordinary day."""
        mix: dict[Callable[[float], Outcome], int] = {
            self.browse: 80,
            self.change_cart: 7,
            self.list_orders: 3,
            self.buy: 10,
        }
        (action,) = random.choices(list(mix), list(mix.values()))
        return action(due)

    def browse(self, due: float) -> Outcome:
        pages = [
            (2, "/", "/"),
            (3, "/categories", "/categories"),
            (2, "/search", f"/search?q={quote(random.choice(catalog.words))}"),
            (9, "/products/{sku}", f"/products/{random.choice(catalog.skus)}"),
        ]
        if catalog.categories:
            slug = quote(random.choice(catalog.categories))
            pages.append((4, "/categories/{slug}", f"/categories/{slug}"))
        ((_, name, path),) = random.choices(pages, [weight for weight, *_ in pages])
        return self.view(due, path, name)

    def view(self, due: float, path: str, name: str) -> Outcome:
        """The gateway keeps working on an abandoned page, so a refresh adds load."""
        outcome, response = self._send(due, "GET", path, name, PAGE_TIMEOUT)
        for _ in range(self.refreshes):
            if response.status_code:
                break
            stats.count("refreshes", time.time())
            outcome, response = self._send(
                time.time(), "GET", path, f"{name} (refresh)", PAGE_TIMEOUT
            )
        return outcome

    def change_cart(self, due: float) -> Outcome:
        path = f"/cart/lines/{random.choice(catalog.to_buy[:5])}"
        body = {"quantity": random.randint(1, 3)}
        return self._as_guest(due, "PUT", path, "/cart/lines/{sku}", body)

    def list_orders(self, due: float) -> Outcome:
        return self._as_guest(due, "GET", "/orders", "/orders")

    def buy(self, due: float, skus: list[str] | None = None) -> Outcome:
        skus = skus or random.choices(catalog.to_buy, k=random.randint(1, 3))
        order = {
            "lines": [{"sku": sku, "quantity": 1} for sku in skus],
            "email": "shopper@example.com",
            "address": "House 12, Road 5, Dhanmondi, Dhaka",
            "card": "tok_ok",
        }
        key = {"Idempotency-Key": uuid.uuid4().hex}
        outcome = self._as_guest(due, "POST", "/orders", "/orders", order, key)
        if outcome is Outcome.GOOD:
            stats.count("paid", due)
        return outcome

    def _as_guest(
        self,
        due: float,
        method: str,
        path: str,
        name: str,
        body: object = None,
        headers: dict[str, str] | None = None,
    ) -> Outcome:
        if not self._token:
            sessions = API + "/sessions"
            outcome, response = self._send(due, "POST", sessions, sessions, json={})
            if outcome is not Outcome.GOOD:
                return outcome
            self._token = _parsed(response)["token"]
        headers = {"Authorization": f"Bearer {self._token}", **(headers or {})}
        return self._send(due, method, API + path, API + name, json=body, headers=headers)[0]

    def _send(
        self, due: float, method: str, path: str, name: str, wait: int = API_TIMEOUT, **more: Any
    ) -> tuple[Outcome, Any]:
        with gevent.Timeout(wait):  # the client turns it into a response with status 0
            response = self.client.request(method, path, name, catch_response=True, **more)
        with response:
            response.request_meta["response_time"] = (time.time() - due) * 1000
            outcome = _classify(response)
            if open_files.ran_out(getattr(response, "error", None)):
                stats.count(open_files.OUT_OF_FILES, due)
                response.failure("the load generator ran out of open files")
            elif outcome is Outcome.FAILED:
                response.failure(_cause(response))
            else:
                response.success()
        return outcome, response


def _classify(response: Any) -> Outcome:
    if response.status_code == 409 and b"out-of-stock" in response.content:
        return Outcome.SOLD_OUT
    outcome = _OUTCOMES.get(response.status_code, Outcome.FAILED)
    if outcome is Outcome.GOOD and (
        "X-Degraded" in response.headers or b'"degraded":["' in response.content
    ):
        return Outcome.DEGRADED
    return outcome


def _parsed(response: Any) -> Any:
    """`response.json()` would guess the encoding, and open files to do so."""
    return json.loads(response.content)


def _cause(response: Any) -> str:
    if not response.status_code:
        return "no answer"
    is_problem = "problem+json" in response.headers.get("content-type", "")
    return (
        f"HTTP {response.status_code} {_parsed(response)['detail'] if is_problem else ''}".strip()
    )
