"""The card processor. The order's id is the idempotency key, so no retry can charge twice."""

from typing import Any

from shop_chassis.calls.http import HttpClient
from shop_payment.domain import Payment, Status


class Provider:
    def __init__(self, http: HttpClient) -> None:
        self._http = http

    async def charge(self, order_id: str, amount_minor: int, card: str) -> Payment:
        body = {"order_id": order_id, "amount_minor": amount_minor, "card": card}
        return _payment(await self._http.post("/charges", body, key=order_id))

    async def void(self, order_id: str) -> Payment:
        return _payment(await self._http.post("/voids", {"order_id": order_id}, key=order_id))

    async def refund(self, order_id: str) -> Payment:
        return _payment(await self._http.post("/refunds", {"order_id": order_id}, key=order_id))


def _payment(answer: dict[str, Any]) -> Payment:
    return Payment(answer["order_id"], answer["amount_minor"], Status(answer["status"]))
