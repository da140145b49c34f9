"""A staff session on the shop's JSON API, which waits out a short outage.

A request whose answer was lost is sent again. Every write carries an idempotency key, so that the
repeat changes nothing.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

import httpx

from shop_ops.errors import ShopError

TIMEOUT = 20.0  # seconds for which one request is tried
PAUSE = 0.2
OUTAGES = (502, 503, 504)


class _Outage(Exception):
    """No answer, or one made of fallbacks."""


class Client:
    def __init__(self, http: httpx.Client, timeout: float) -> None:
        self._http = http
        self._timeout = timeout

    def call(self, method: str, path: str, *, in_a_row: int = 1, **options: Any) -> Any:
        """The answer's JSON, once that many tries `in_a_row` have gone well."""
        if method == "PUT":
            options["headers"] = {"Idempotency-Key": uuid4().hex, **options.get("headers", {})}
        give_up = time.monotonic() + self._timeout
        while True:
            try:
                return [self._try(method, path, options) for _ in range(in_a_row)][-1]
            except _Outage as outage:
                if time.monotonic() >= give_up:
                    raise ShopError(f"Gave up after {self._timeout:g} s. {outage}") from None
                time.sleep(PAUSE)

    def _try(self, method: str, path: str, options: dict[str, Any]) -> Any:
        try:
            response = self._http.request(method, path, **options)
        except httpx.TransportError as error:
            raise _Outage(f"The shop does not answer: {error}.") from error
        if response.status_code in OUTAGES:
            raise _Outage(_reason(response))
        if not response.is_success:
            raise ShopError(f"The shop refused {method} {path}: {_reason(response)}")
        answer = response.json()
        if degraded := answer.get("degraded"):
            raise _Outage(f"The shop has no answer from {' or '.join(degraded)}.")
        return answer


@contextmanager
def signed_in(shop_url: str, staff: dict[str, str], timeout: float = TIMEOUT) -> Iterator[Client]:
    # Without `trust_env`, no proxy named in the environment is sent the staff password.
    with httpx.Client(base_url=f"{shop_url}/api/v1", timeout=15, trust_env=False) as http:
        client = Client(http, timeout)
        token = client.call("POST", "/sessions", json=staff)["token"]
        http.headers["Authorization"] = f"Bearer {token}"
        try:
            yield client
        finally:
            with suppress(httpx.TransportError):  # then the session is left to expire
                http.delete("/sessions/current")


def _reason(response: httpx.Response) -> str:
    if "problem+json" in response.headers.get("content-type", ""):
        return str(response.json()["detail"])
    return f"HTTP {response.status_code} {response.reason_phrase}."
