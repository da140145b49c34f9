"""Clients that stall, at every port of a running shop."""

import asyncio
from time import monotonic

import httpx
import pytest

from shop_chassis import open_files
from shop_chassis.http_limits import MAX_PARTIAL
from tests.pages.visitor import Visitor
from tests.raw_http import Connection, post, unfinished

pytestmark = pytest.mark.long

SESSIONS = "/api/v1/sessions"


@pytest.fixture(autouse=True)
def many_files():
    open_files.raise_limit()


def keep_shopping(stack, guest, sku, seconds):
    until = monotonic() + seconds
    with httpx.Client(base_url=stack.url("shop")) as browser:
        while monotonic() < until:
            assert browser.get(f"/products/{sku}").status_code == 200
            guest.buy({sku: 1})


async def test_stalled_requests_stop_no_sale_and_are_ended(stack, staff, guest):
    sku = staff.new_product(available=10_000)
    ports = {
        stack.url("shop"): (SESSIONS, 150),
        stack.instances.find("gateway")[0].probe_url: (SESSIONS, 50),
        stack.url("provider"): ("/charges", 50),
        stack.url("lab"): ("/api/actions", 5),
    }
    stalled = [
        await Connection.open(url, data)
        for url, (path, each) in ports.items()
        for data in [b"", *unfinished(path).values()] * each
    ]
    with pytest.raises(TimeoutError):
        await stalled[0].rest(within=0.1)
    await asyncio.to_thread(keep_shopping, stack, guest, sku, 2)
    answers = await asyncio.gather(*(each.rest(within=20) for each in stalled))
    assert not [each for each in answers if each.startswith((b"HTTP/1.1 2", b"HTTP/1.1 500"))]
    assert any(b"/problems/request-timeout" in each for each in answers)


async def test_past_the_cap_the_edge_refuses_at_once_and_hangs_up(stack, staff, guest):
    sku, surplus = staff.new_product(available=10_000), 200
    room = MAX_PARTIAL * len(stack.instances.find("gateway"))
    url = stack.url("shop")
    stalled = [await Connection.open(url, post(SESSIONS)) for _ in range(room + surplus)]
    ending = [asyncio.create_task(each.rest(within=20)) for each in stalled]
    ended, waiting = await asyncio.wait(ending, timeout=4)
    try:
        assert len(ended) >= surplus
        for answer in (each.result() for each in ended):
            assert answer.startswith(b"HTTP/1.1 503") and b"Retry-After: 1" in answer
        await asyncio.to_thread(keep_shopping, stack, guest, sku, 1)
    finally:
        for each in stalled:
            each.writer.close()
        await asyncio.wait(waiting)


def test_an_event_stream_outlasts_the_time_to_read_a_request(stack, staff):
    with Visitor(stack) as visitor:
        visitor.add(staff.new_product())
        with visitor.stream("GET", visitor.pay().path + "/events") as stream:
            until = monotonic() + 18
            assert any(monotonic() > until for _ in stream.iter_lines())
