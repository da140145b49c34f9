"""JSON calls to a program outside the system, under the same protections as any other call."""

import asyncio
from typing import Any

import httpx
import orjson
from httpx_aiohttp import AiohttpTransport

from shop_chassis.calls.dependency import TIMED_OUT, Dependency
from shop_chassis.errors import Invalid, Unavailable, describe
from shop_chassis.telemetry import tracing
from shop_chassis.telemetry.logs import warn_rate_limited


class HttpClient:
    def __init__(self, dependency: Dependency, base_url: str, token: str) -> None:
        self._dependency = dependency
        self._base_url = base_url
        self._headers = {
            "authorization": f"Bearer {token}",
            "content-type": "application/json",
            "user-agent": dependency.caller,
        }
        # httpx's own pool spends ten times the CPU once a few dozen calls are in flight.
        # The transport is used bare, since we want no cookies, redirects or proxies.
        self._transport = AiohttpTransport(
            verify=base_url.startswith("https:"), limits=httpx.Limits(max_connections=None)
        )

    async def post(self, path: str, body: dict[str, Any], *, key: str | None) -> Any:
        """Send `body`. With an idempotency `key` the call is safe to retry, and only then."""
        callee = self._dependency.callee

        async def send(timeout: float) -> Any:
            optional = {"idempotency-key": key, "traceparent": tracing.traceparent()}
            headers = self._headers | {name: value for name, value in optional.items() if value}
            request = httpx.Request(
                "POST", self._base_url + path, headers=headers, content=orjson.dumps(body)
            )
            try:
                async with asyncio.timeout(timeout):  # httpx's timeouts are for each phase
                    response = await self._transport.handle_async_request(request)
                    content = await response.aread()
            except TimeoutError:
                raise Unavailable(callee, TIMED_OUT) from None
            except httpx.HTTPError as error:
                raise Unavailable(callee, describe(error)) from error
            if response.status_code in (400, 409, 422):
                warn_rate_limited(
                    "call refused", callee + path, error=f"HTTP {response.status_code}"
                )
                raise Invalid("refused-by-" + callee, f"{callee} answered {response.status_code}")
            if not response.is_success:
                raise Unavailable(callee, f"HTTP {response.status_code}")
            return orjson.loads(content)

        return await self._dependency.call(callee + path, send, idempotent=key is not None)

    async def close(self) -> None:
        await self._transport.aclose()
