"""Payment without an idempotency key. The provider takes each request for a new charge."""

from unittest.mock import patch

from shop_chassis.lifecycle import run
from shop_payment.__main__ import wire
from shop_payment.domain import Payment, Status
from shop_payment.provider import Provider


class KeylessProvider(Provider):
    async def charge(self, order_id: str, amount_minor: int, card: str) -> Payment:
        body = {"order_id": order_id, "amount_minor": amount_minor, "card": card}
        answer = await self._http.post("/charges", body, key=None)
        return Payment(order_id, amount_minor, Status(answer["status"]))


if __name__ == "__main__":
    with patch("shop_payment.__main__.Provider", KeylessProvider):
        run("payment", wire)
