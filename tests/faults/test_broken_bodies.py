"""A request whose body never arrives whole costs only its own client, at the edge."""

import asyncio
from collections import Counter
from time import monotonic

import httpx
import pytest

from shop_chassis import open_files
from shop_gateway.fields import BODY_BYTES
from tests.clients import samples
from tests.raw_http import Connection, get, post, unfinished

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
        value for _, value in samples(stack.instances.find("gateway"), "shop_requests_total")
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
        await asyncio.to_thread(breakable.instances.kill, "gateway-1")
        answers = await asyncio.gather(*(client.post(SESSIONS, json={}) for _ in range(10)))
    for each in stalled:
        each.writer.close()
    assert {each.status_code for each in answers} == {201}


def with_header(request, header):
    return request.replace(b"\r\n", b"\r\n" + header + b"\r\n", 1)


CHUNK = b"%x\r\n" % (BODY_BYTES + 1) + b"x" * (BODY_BYTES + 1) + b"\r\n"
TOO_LONG = post("/sign-in", length=1_000_000)
HEADERS = b"\r\n".join(b"x-%d: y" % n for n in range(101))
ANSWERED_EARLY = {
    "too long": (TOO_LONG, 413),
    "too long in chunks": (unfinished("/sign-in")["chunked"] + CHUNK, 413),
    "too long for the API": (post(SESSIONS, length=1_000_000), 413),
    "too many headers": (with_header(post("/sign-in"), HEADERS), 431),
    "an unknown method": (post("/sign-in").replace(b"POST", b"BREW"), 400),
    "a probe": (post("/ready"), 200),
    "an upgrade": (with_header(post("/sign-in", b""), b"connection: upgrade\r\nupgrade: x"), 403),
}


@pytest.mark.parametrize("expect", [False, True], ids=["plain", "100-continue"])
@pytest.mark.parametrize("kind", ANSWERED_EARLY)
async def test_an_answer_does_not_wait_for_a_body_that_nobody_wants(stack, kind, expect):
    request, status = ANSWERED_EARLY[kind]
    if expect:
        request = with_header(request, b"expect: 100-continue")
    answer = await (await Connection.open(stack.url("shop"), request)).rest()
    while answer.startswith(b"HTTP/1.1 100"):
        answer = answer.partition(b"\r\n\r\n")[2]
    head, _, body = answer.partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 %d" % status)
    assert b"Content-Length: %d\r\n" % len(body) in head + b"\r\n"


async def test_the_body_of_an_offer_to_upgrade_is_not_taken_for_a_request(stack):
    offer, status = ANSWERED_EARLY["an upgrade"]
    connection = await Connection.open(stack.instances.find("gateway")[0].probe_url, offer)
    assert await connection.status() == status
    connection.writer.write(get("/live"))
    assert await connection.rest() == b""


async def test_stalled_requests_that_are_too_long_leave_room_for_checkouts(stack):
    url, stalled = stack.url("shop"), []
    try:
        for _ in range(55):  # the edge has room for 2 x 2,048
            stalled += [await Connection.open(url, TOO_LONG) for _ in range(100)]
            await asyncio.sleep(0.1)
        assert 503 not in await checkouts(url, 3)
    finally:
        for each in stalled:
            each.writer.close()
