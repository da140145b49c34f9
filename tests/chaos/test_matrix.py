"""Each part killed, frozen and slow, under mixed load, against docs/learn/failure-modes.md."""

import asyncio
from time import monotonic

import httpx
import pytest

from shop_lab.traffic.samples import Summary
from shop_lab.traffic.shoppers import PAGES
from shop_ops.runtime import waiting
from tests.chaos.load import inject, pids
from tests.clients import Shopper

pytestmark = pytest.mark.long

RATE, OUTAGE = 100, 4.5  # requests a second; seconds
NOTICED_AFTER = 1.1  # until then, values that are still fresh come from the cache

FINE, DEGRADED, PENDING, TRY_AGAIN = (200, False), (200, True), (202, False), (503, False)
NORMAL = dict.fromkeys((*PAGES, "product_json", "cart", "history"), FINE) | {
    "checkout": (201, False)
}
PRODUCTS_DEGRADED = dict.fromkeys((*PAGES, "product_json"), DEGRADED)
EXPECTED = {
    "pricing": PRODUCTS_DEGRADED | {"checkout": PENDING},
    "inventory": PRODUCTS_DEGRADED | {"checkout": PENDING},
    "payment": {"checkout": PENDING},
    "provider": {"checkout": PENDING},
    "review": {"product": DEGRADED},
    "notification": {},
    "mail": {},
    "catalog": PRODUCTS_DEGRADED,
    "account": {},
    "order": {"checkout": TRY_AGAIN, "history": TRY_AGAIN},
    "gateway-1": {},
    "redis": dict.fromkeys(("cart", "history", "checkout"), TRY_AGAIN),
    "postgres": PRODUCTS_DEGRADED | {"checkout": TRY_AGAIN, "history": TRY_AGAIN},
}
SHORT_FORM = {
    ("pricing", "slow"),
    ("order", "killed"),
    ("payment", "frozen"),
    ("gateway-1", "killed"),
    ("redis", "frozen"),
    ("postgres", "killed"),
}
CASES = [
    pytest.param(part, how, marks=[pytest.mark.short_form] * ((part, how) in SHORT_FORM))
    for part in EXPECTED
    for how in ("killed", "frozen", "slow")
    if (part, how) != ("mail", "slow")
]


@pytest.mark.parametrize(("part", "how"), CASES)
async def test_the_shop_answers_as_its_table_says(breakable, shoppers, part, how):
    stack, before = breakable, pids(breakable)
    load = shoppers.mix({shoppers.shopping(): 9, shoppers.product_json: 1})
    with Shopper(stack, **stack.staff()) as signed_in:
        async with shoppers.sending(load, RATE):
            await asyncio.sleep(0.5)
            if how == "slow":
                await inject(stack, part, delay=5)
            else:
                await asyncio.to_thread(
                    stack.instances.kill if how == "killed" else stack.instances.freeze, part
                )
            broken = monotonic()
            await asyncio.sleep(OUTAGE)
            await asyncio.to_thread(check_the_rest, stack, part, signed_in)

            restoring = monotonic()
            if how == "slow":
                stack.control.switches.clear_faults()
            await asyncio.to_thread(stack.instances.start, part)
            ready = monotonic()
            recovery = await shoppers.until_recovered(since=ready)
    await shoppers.verify(backlog_within=30 - (monotonic() - ready))
    backlog = monotonic() - ready

    record = shoppers.recorder
    pages, checkouts = record.summary(*PAGES), record.summary("checkout")
    print(
        f"\n| {part} | {how} | {pages.slowest_ms:.0f} | {checkouts.slowest_ms:.0f} "
        f"| {recovery:.1f} | {backlog:.1f} |"
    )
    for kind, expected in (NORMAL | EXPECTED[part]).items():
        # A request that is still waiting when the part comes back may get either answer.
        samples = record.select(kind, since=broken + NOTICED_AFTER, until=restoring)
        samples = [s for s in samples if s.due + s.seconds < restoring]
        answers = {(s.status, s.degraded) for s in samples}
        if (part, how, kind) == ("gateway-1", "slow", "checkout"):
            answers.discard(TRY_AGAIN)  # the edge never sends a POST twice
        assert answers == {expected}, (kind, Summary.of(samples))
    assert pages.answered == pages.count
    assert pages.slowest_ms < 1000
    assert checkouts.slowest_ms < 3000
    assert recovery < 5
    restarted = {name for name, pid in pids(stack).items() if pid != before[name]}
    assert restarted == (
        {each.name for each in stack.instances.find(part)} if how == "killed" else set()
    )


def check_the_rest(stack, part, signed_in):
    """The rows of the table that the load does not reach."""
    if part == "account":
        assert signed_in.post("/sessions", json=stack.staff()).status_code == 503
        assert signed_in.get("/orders").status_code == 200
    if part == "catalog":
        never_seen = httpx.get(stack.url("shop") + "/search?q=never+asked+before")
        assert never_seen.status_code == 503
        assert "try again" in never_seen.text.lower()
    if part == "postgres":
        (order,) = stack.instances.find("order")
        assert httpx.get(order.probe_url + "/live").status_code == 200
        assert waiting.until(lambda: httpx.get(order.probe_url + "/ready").status_code == 503, 10)
