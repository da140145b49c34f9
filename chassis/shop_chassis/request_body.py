"""Read a request's body before the request is given a slot, so that a slow client holds none."""

import asyncio

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from shop_chassis.http_limits import READ_TIMEOUT


async def buffered(headers: dict[bytes, bytes], receive: Receive, max_bytes: int) -> Receive:
    """Returns a `receive` that has the body at hand. Raises TimeoutError or ClientDisconnect.

    Reading stops past `max_bytes`, and the application then refuses the request as too large.
    """
    chunked = b"transfer-encoding" in headers
    if not (chunked or 0 < int(headers.get(b"content-length", 0)) <= max_bytes):
        return receive
    body, more = bytearray(), True
    async with asyncio.timeout(READ_TIMEOUT):
        while more and len(body) <= max_bytes:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body += message.get("body", b"")
            more = message.get("more_body", False)
    unread: list[Message] = [{"type": "http.request", "body": bytes(body), "more_body": more}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
