"""Die, as under kill -9, before and after every commit and remote call of an order's life."""

import asyncio
from functools import partial

import pytest

from shop_ops.runtime import waiting
from tests.chaos.load import inject, pids
from tests.clients import unique

pytestmark = pytest.mark.long

PAYING = {
    "order": [
        "order.accept",
        "order.claim",
        "pricing.QuoteOrders",
        "order.store_quote",
        "inventory.Reserve",
        "payment.Charge",
        "order.decide",
    ],
    "pricing": ["coupon.hold"],
    "inventory": ["stock.reserve"],
    "payment": ["provider/charges", "payment.record"],
    "provider": ["ledger.enter"],
}
COMPENSATING = {
    "order": [
        "order.cancelled",
        "payment.Refund",
        "inventory.Release",
        "pricing.ReleaseCoupons",
        "order.compensated",
    ],
    "pricing": ["coupon.release"],
    "inventory": ["stock.release"],
    "payment": ["provider/refunds"],
    "provider": ["ledger.refund"],
}
EXPIRING = {"order": ["order.postpone", "payment.Void"], "payment": ["provider/voids"]}
EVENTS = {
    "order": ["outbox.publish", "outbox.mark", "outbox.prune"],
    "catalog": ["inbox.apply", "inbox.ack"],
    "notification": ["inbox.apply"],
}
SHORT_FORM = {"payment.Charge", "provider/charges", "outbox.publish", "inbox.ack"}
CASES = [
    pytest.param(
        part,
        step,
        steps is EXPIRING,
        id=f"{part} at {step}",
        marks=[pytest.mark.short_form] * (step in SHORT_FORM),
    )
    for steps in (PAYING, COMPENSATING, EXPIRING, EVENTS)
    for part in steps
    for step in steps[part]
]


@pytest.mark.parametrize(("part", "step", "expiring"), CASES)
async def test_a_crash_on_either_side_loses_nothing(
    breakable, staff, shoppers, part, step, expiring
):
    stack, name, coupon = breakable, f"{part}-1", unique("CRASH").upper()
    staff.put(f"/staff/coupons/{coupon}", json={"percent_off": 5}).raise_for_status()
    shoppers.cards = ["tok_ok"] * 6 + ["tok_declined", "tok_lost_reply"]
    if expiring:  # a lost reply now leaves the order to a later attempt, which finds it too old
        changes = {"queue.expire_after": "100ms", "calls.payment.provider.attempts": 1}
        await asyncio.to_thread(stack.control.change_policy, changes)
    with_coupon = partial(shoppers.checkout, coupon=coupon)
    load = shoppers.mix({shoppers.shopping(): 6, with_coupon: 3, shoppers.cancel: 2})

    async with shoppers.sending(load, 80):
        for side in "before", "after":
            alive = pids(stack)[name]
            await inject(stack, name, crash_at=f"{side}:{step}")
            died = await asyncio.to_thread(waiting.until, lambda: pids(stack)[name] != alive, 20)  # noqa: B023
            assert died, f"{part} never passed {side}:{step}"
            await asyncio.to_thread(waiting.until_ready, stack.runtime, [name])
            assert any(f'"at":"{side}:{step}"' in line for line in stack.runtime.logs([name], 200))

    orders = await shoppers.verify()
    causes = {order["rejection_cause"] for order in orders}
    assert causes <= {None, "card-declined", "order-expired" if expiring else None}
    assert any(order["status"] == "paid" for order in orders)
