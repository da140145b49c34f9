"""The processor's HTTP interface: one charge for each request, and test tokens for cards."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable

import orjson
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route, Router

from shop_chassis import deadline
from shop_chassis.errors import Conflict, Refused, Unavailable
from shop_simulators.provider.ledger import Entry, Ledger

SLOW_CARD_SECONDS = 5
GOOD_CARDS = ("tok_ok", "tok_slow", "tok_lost_reply")


class PaymentRequest(BaseModel):
    order_id: str
    amount_minor: int = 0
    card: str = ""


Action = Callable[[str | None, PaymentRequest], Awaitable[Entry]]


def application(ledger: Ledger, token: str, latency: float) -> Router:
    async def charge(key: str | None, payment: PaymentRequest) -> Entry:
        if payment.card == "tok_slow":
            await asyncio.sleep(SLOW_CARD_SECONDS)
        status = "succeeded" if payment.card in GOOD_CARDS else "declined"
        new = Entry(payment.order_id, payment.amount_minor, status)
        entry = await ledger.enter(key, new)
        if entry.status != "voided" and entry.amount_minor != new.amount_minor:
            raise Conflict("key-reused", "That key was used for another amount.")
        if entry is new and payment.card == "tok_lost_reply":
            raise Unavailable("provider", "the answer was lost")
        return entry

    async def void(key: str | None, payment: PaymentRequest) -> Entry:
        return await ledger.enter(key, Entry(payment.order_id, 0, "voided"))

    async def refund(key: str | None, _: PaymentRequest) -> Entry:
        if entry := await ledger.refund(key or ""):
            return entry
        raise Conflict("not-charged", "No charge succeeded under that key.")

    def endpoint(action: Action) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            given = request.headers.get("authorization", "").encode()
            if not secrets.compare_digest(given, f"Bearer {token}".encode()):
                return _json({"error": "The merchant's token is missing or wrong."}, 401)
            deadline.detach()  # an outside processor carries on, whoever has stopped waiting
            try:
                payment = PaymentRequest.model_validate_json(await request.body())
                await asyncio.sleep(latency)
                return _json(await action(request.headers.get("idempotency-key"), payment))
            except (ValidationError, ClientDisconnect):
                return _json({"error": "Expected order_id, amount_minor and card."}, 422)
            except Refused as refusal:
                return _json({"error": str(refusal)}, 409)

        return answer

    async def whole_ledger(_: Request) -> Response:
        pages = ledger.pages()
        # Read before the answer begins, so that an outage is a 503 and not half an answer.
        first: list[Entry] = await anext(pages, [])

        async def chunks() -> AsyncIterator[bytes]:
            yield b'{"items":[' + orjson.dumps(first)[1:-1]
            async for page in pages:
                yield b"," + orjson.dumps(page)[1:-1]
            yield b"]}"

        return StreamingResponse(chunks(), media_type="application/json")

    return Router(
        [
            Route("/charges", endpoint(charge), methods=["POST"]),
            Route("/voids", endpoint(void), methods=["POST"]),
            Route("/refunds", endpoint(refund), methods=["POST"]),
            Route("/charges", whole_ledger),
        ]
    )


def _json(content: object, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")
