import asyncio
import select
import socket

import pytest

from shop_chassis.http_server import HttpServer, Probes
from tests.raw_http import get


@pytest.mark.parametrize("streaming", [False, True])
async def test_a_head_waits_for_its_body_unless_the_answer_pauses(streaming):
    head_came_alone = asyncio.get_running_loop().create_future()

    async def app(scope, receive, send):
        headers = [(b"content-length", b"2")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        if streaming:
            await asyncio.sleep(0)
        readable, _, _ = select.select([client], [], [], 0.1)
        await send({"type": "http.response.body", "body": b"ok"})
        head_came_alone.set_result(bool(readable))

    probes = Probes(lambda: True, lambda: True)
    probes.app = app
    server = HttpServer(probes, "127.0.0.1", 0, grace=0)
    serving = asyncio.create_task(server.serve())
    while not server.started:
        await asyncio.sleep(0.01)
    with socket.create_connection(server.servers[0].sockets[0].getsockname(), 5) as client:
        client.sendall(get("/"))
        assert await head_came_alone == streaming
        answer = b""
        while not answer.endswith(b"ok"):
            answer += client.recv(1000)
    assert answer.startswith(b"HTTP/1.1 200")
    assert answer.count(b"HTTP/1.1") == 1
    server.should_exit = True
    await serving
