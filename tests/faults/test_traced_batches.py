"""Orders that share batches each keep a whole trace of their own."""

import asyncio
import secrets

import httpx
import pytest

from shop_lab import call_graph
from tests.clients import Shopper, eventually, order_body, unique
from tests.live.lab import Lab

pytestmark = pytest.mark.long

ORDERS, SHOPPERS = 200, 20
STEPS = {
    "order.PlaceOrders",
    "postgres order.accept",
    "checkout saga",
    "pricing.QuoteOrders",
    "inventory.Reserve",
    "postgres stock.reserve",
    "payment.Charge",
    "provider/charges",
    "postgres ledger.enter",
    "postgres order.decide",
    "consume order events",
    "send paid e-mail",
    "mail.Send",
}


async def test_200_traced_orders_at_once_are_each_whole_and_their_own(stack, staff):
    sku, tokens = staff.new_product(available=ORDERS), []
    for _ in range(SHOPPERS):
        with Shopper(stack) as guest:
            tokens.append(guest.headers["authorization"])

    async def place(web, number):
        trace_id = secrets.token_hex(16)
        headers = {
            "authorization": tokens[number % SHOPPERS],
            "idempotency-key": unique("key"),
            "traceparent": f"00-{trace_id}-{'1' * 16}-01",
        }
        placed = await web.post("/api/v1/orders", json=order_body({sku: 1}), headers=headers)
        assert placed.status_code in (201, 202), placed.text
        return trace_id, placed.json()["id"]

    limits = httpx.Limits(max_connections=ORDERS)
    async with httpx.AsyncClient(base_url=stack.url("shop"), limits=limits, timeout=30) as web:
        placed = await asyncio.gather(*(place(web, number) for number in range(ORDERS)))

    def whole(lab, trace_id, order_id):
        spans = lab.get(f"/api/traces/{trace_id}").json().get("spans", [])
        root = call_graph.read(spans)
        assert root, "it is not in one piece"
        steps = [step.name for step in root.walk()]
        assert STEPS - set(steps) == set()
        assert steps.count("send paid e-mail") == 1
        assert {span["attributes"].get("order.id", order_id) for span in spans} == {order_id}
        return True

    with Lab(stack) as lab:
        for trace_id, order_id in placed:
            eventually(lambda: whole(lab, trace_id, order_id), 30)  # noqa: B023
        assert all(whole(lab, *each) for each in placed), "none was pushed out by the others"
