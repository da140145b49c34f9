"""A request whose body never arrives whole costs only its own client, at the edge."""

import asyncio
from collections import Counter
from time import monotonic

import httpx
import pytest

from shop_chassis import open_files
from tests.raw_http import Connection, post, unfinished

pytestmark = [pytest.mark.long, pytest.mark.separate_processes]

SESSIONS = "/api/v1/sessions"
BROKEN = {
    "a bad chunk": unfinished(SESSIONS)["chunked"] + b"not a size\r\n",
    "a bad chunk in a GET": unfinished(SESSIONS)["chunked GET"] + b"not a size\r\n",
    "a hang-up": post(SESSIONS),
}


@pytest.fixture(autouse=True)
def many_files():
    open_files.raise_limit()


async def checkouts(url, seconds):
    """Counts the statuses of reads and writes that take the same way through the edge."""
    statuses, until = Counter(), monotonic() + seconds
    async with httpx.AsyncClient(base_url=url) as client:
        while monotonic() < until:
            for method in "GET", "POST":
                statuses[(await client.request(method, "/api/v1/orders/none")).status_code] += 1
    return statuses


def requests_seen(stack):
    return sum(
        value
        for each in stack.find("gateway")
        for name, _, value in httpx.get(each.probe_url + "/metrics.json").json()
        if name == "shop_requests_total"
    )


@pytest.mark.parametrize("kind", BROKEN)
async def test_a_broken_body_is_blamed_on_no_gateway(stack, kind):
    url = stack.url("shop")

    async def send(after):
        await asyncio.sleep(after)
        connection = await Connection.open(url, BROKEN[kind])
        if kind == "a hang-up":
            await asyncio.sleep(0.02)
            connection.writer.write_eof()
        await connection.rest()

    before = requests_seen(stack)
    statuses, *_ = await asyncio.gather(checkouts(url, 3), *(send(n / 200) for n in range(600)))
    assert 503 not in statuses
    assert statuses.total() > 30  # while gateways are marked down, only about 10 get through
    assert requests_seen(stack) - before - statuses.total() <= 600  # none was sent twice


async def test_writes_go_round_a_killed_gateway_to_a_busy_one(breakable):
    url = breakable.url("shop")
    # With these in flight at the other gateway, the edge prefers the dead one.
    stalled = [await Connection.open(url, post(SESSIONS)) for _ in range(40)]
    async with httpx.AsyncClient(base_url=url) as client:
        await asyncio.to_thread(breakable.kill, "gateway-1")
        answers = await asyncio.gather(*(client.post(SESSIONS, json={}) for _ in range(10)))
    for each in stalled:
        each.writer.close()
    assert {each.status_code for each in answers} == {201}
