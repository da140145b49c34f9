"""Slow, silent and numerous clients, against a real server with two slots."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, StreamingResponse

from shop_chassis import http_limits, open_files, request_body
from shop_chassis.admission import DRAINED, LATE_BODY, Admission, Lane
from shop_chassis.faults import Faults
from shop_chassis.http_server import HttpServer, Probes
from shop_ops import policies
from tests.raw_http import Connection, get, post, unfinished

POLICY = policies.load(
    policies.changed(policies.default(), {"serving.request_slots": 2, "serving.slot_wait": "1ms"})
)


class Site:
    def __init__(self):
        self.bodies, self.connections = [], []
        self.working = asyncio.Semaphore(0)
        probes = Probes(lambda: True, lambda: True)
        probes.app = Admission(
            self.app,
            "test",
            SimpleNamespace(policy=POLICY, faults=Faults("", "")),
            caller="test",
            lane_of=lambda scope: Lane.STREAM if "/long/" in scope["path"] else Lane.ORDINARY,
            refuse=lambda *asgi: PlainTextResponse(asgi[3].reason, 503)(*asgi[:3]),
        )
        self.server = HttpServer(probes, "127.0.0.1", 0, grace=0)

    async def app(self, scope, receive, send):
        self.bodies.append(await Request(scope, receive).body())
        self.working.release()
        match scope["path"]:
            case "/long/work":
                await asyncio.Event().wait()
            case "/long/stream":
                response = StreamingResponse(self.stream())
            case "/large":
                response = PlainTextResponse(b"x" * 20_000_000)
            case _:
                response = PlainTextResponse("ok")
        await response(scope, receive, send)

    async def stream(self):
        while True:
            yield b"x" * 100_000
            await asyncio.sleep(0)

    async def connect(self, data=b""):
        port = self.server.servers[0].sockets[0].getsockname()[1]
        self.connections.append(await Connection.open(f"//127.0.0.1:{port}", data))
        return self.connections[-1]

    async def ask(self, path="/"):
        """It also shows that the server has read what was sent before."""
        return await (await self.connect(get(path))).status()


@asynccontextmanager
async def serving():
    site = Site()
    site.server.config.load()
    site.server.lifespan = site.server.config.lifespan_class(site.server.config)
    await site.server.startup()
    try:
        yield site
    finally:
        for each in site.connections:
            each.writer.transport.abort()
        for each in site.server.servers:
            each.close()
        for each in site.server.server_state.tasks:
            each.cancel()


@pytest.fixture
async def site():
    async with serving() as site:
        yield site


@pytest.fixture
def pass_time(site, clock, monkeypatch):
    monkeypatch.setattr(http_limits, "monotonic", clock)

    async def advance(seconds):
        await site.ask("/live")
        clock.now += seconds
        await site.server.on_tick(0)

    return advance


@pytest.mark.parametrize("kind", unfinished("/"))
async def test_an_unfinished_request_holds_no_slot_and_ends_in_408(site, pass_time, kind):
    slow = [await site.connect(unfinished("/")[kind]) for _ in range(5)]
    await pass_time(9)
    assert await site.ask() == 200
    for each in slow:
        each.writer.write(b"1")  # a trickle wins no more time
    await pass_time(3)
    for each in slow:
        assert (await each.rest()).startswith(b"HTTP/1.1 408")
    assert site.bodies == [b""]


async def test_a_slow_body_that_arrives_in_time_is_served_whole(site, pass_time):
    slow = await site.connect(post("/", b"{", 2))
    await pass_time(9)
    slow.writer.write(b"}")
    assert (await slow.status(), site.bodies) == (200, [b"{}"])


async def test_the_application_words_the_answer_to_a_late_body(site, monkeypatch):
    monkeypatch.setattr(request_body, "READ_TIMEOUT", 0.01)
    late = await site.connect(post("/"))
    await asyncio.wait_for(late.reader.readuntil(LATE_BODY.encode()), 5)


async def test_silent_and_idle_connections_are_closed_and_a_working_one_is_not(site, pass_time):
    silent, idle = await site.connect(), await site.connect(get("/"))
    working = await site.connect(get("/long/work"))
    assert await idle.status() == 200
    await pass_time(12)
    assert await silent.rest() == b""
    idle.writer.write(get("/"))
    assert await idle.status() == 200
    idle.writer.write(b"\r\n")  # which begins no request, and wins no time
    await pass_time(121)
    assert await idle.rest() == b""
    assert not working.reader.at_eof()


@pytest.mark.parametrize("path", ["/large", "/long/stream"])
async def test_a_client_that_never_reads_holds_no_slot_and_is_dropped(site, pass_time, path):
    deaf = [await site.connect(get(path) * 3) for _ in range(2)]
    connections = site.server.server_state.connections
    async with asyncio.timeout(5):
        while sum(each.flow.write_paused for each in connections) < 2:
            await asyncio.sleep(0.01)
    assert await site.ask() == 200
    await pass_time(12)
    for each in deaf:
        assert len(await each.rest()) < 20_000_000


async def test_what_is_not_http_gets_400_and_an_offer_to_upgrade_is_ignored(site):
    assert await (await site.connect(b"hello\r\n\r\n")).status() == 400
    offer = get("/")[:-2] + b"connection: upgrade\r\nupgrade: h2c\r\n\r\n"
    assert await (await site.connect(offer)).status() == 200


async def test_pipelined_requests_are_not_queued(site):
    answers = await (await site.connect(get("/") * 1000)).rest()
    assert answers.count(b"HTTP/1.1 200") == 1
    assert b"connection: close" in answers


@pytest.mark.parametrize(
    "headers", [b"a: b\r\n" * 200, b"a: " + b"b" * 70_000], ids=["many", "long"]
)
async def test_endless_headers_are_refused(site, headers):
    assert await (await site.connect(get("/")[:-2] + headers)).status() == 431


@pytest.mark.parametrize(("limit", "room"), [("MAX_PARTIAL", 3), ("MAX_PARTIAL_BYTES", 3500)])
async def test_the_oldest_partial_request_makes_room(site, monkeypatch, limit, room):
    monkeypatch.setattr(http_limits, limit, room)
    oldest, *others = [await site.connect(post("/", b" " * 1000, 1001)) for _ in range(4)]
    answer = await oldest.rest()
    assert answer.startswith(b"HTTP/1.1 503") and b"retry-after: 1" in answer
    for each in others:
        each.writer.write(b" ")
        assert await each.status() == 200


async def test_with_few_files_work_is_refused_at_once_and_probes_are_answered(monkeypatch):
    monkeypatch.setattr(open_files, "raise_limit", lambda: 32)
    async with serving() as site:
        for _ in range(12):
            await site.connect(get("/long/work"))
            await site.working.acquire()
        for _ in range(40):
            await site.connect()
        assert [await site.ask(path) for path in ("/", "/live", "/ready")] == [503, 200, 200]
        assert len(site.server.server_state.connections) <= 16


async def test_a_request_that_a_drain_cuts_off_gets_503(site):
    cut_off = await site.connect(get("/long/work"))
    await site.working.acquire()
    await site.server.shutdown()
    assert not site.server.server_state.tasks
    answer = await cut_off.rest()
    assert answer.startswith(b"HTTP/1.1 503") and answer.endswith(DRAINED.encode())


def test_a_process_raises_its_soft_limit_to_the_hard_one():
    code = (
        "import resource, shop_chassis.open_files as files; files.raise_limit();"
        "print(resource.getrlimit(resource.RLIMIT_NOFILE))"
    )
    script = 'ulimit -Sn 256; ulimit -Hn 900; exec "$@"'
    said = subprocess.check_output(["sh", "-c", script, "sh", sys.executable, "-c", code])
    assert said == b"(900, 900)\n"
