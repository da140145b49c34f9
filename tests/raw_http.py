"""Requests byte by byte, as no HTTP client would send them."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit


def post(path, body=b"{", length=100):
    head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    return f"{head}content-length: {length}\r\n\r\n".encode() + body


def get(path):
    return f"GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode()


def unfinished(path):
    """Each way to begin a request with a body, or without, and then fall silent."""
    chunked = post(path, b"1\r\n{\r\n").replace(
        b"content-length: 100", b"transfer-encoding: chunked"
    )
    return {
        "headers": post(path)[:40],
        "body": post(path),
        "chunked": chunked,
        "GET with a body": post(path).replace(b"POST", b"GET"),
        "chunked GET": chunked.replace(b"POST", b"GET"),
    }


class Connection:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    @classmethod
    async def open(cls, url, data=b""):
        connection = cls(*await asyncio.open_connection("127.0.0.1", urlsplit(url).port))
        connection.writer.write(data)
        return connection

    async def status(self):
        """Of the next answer, whose body is skipped."""
        async with asyncio.timeout(5):
            head = await self.reader.readuntil(b"\r\n\r\n")
            await self.reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        return int(head.split()[1])

    async def rest(self, within=5):
        """All that arrives until the server hangs up."""
        data = b""
        async with asyncio.timeout(within):
            with suppress(ConnectionError):
                while more := await self.reader.read(2**20):
                    data += more
        self.writer.close()
        return data
