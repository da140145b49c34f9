"""Send a response's head and body in one write, as TCP_CORK would.

uvicorn always makes two writes. A process that is killed between them leaves half a response,
which a proxy has begun to pass on and so cannot retry on another process.
"""

import asyncio


class Cork:
    """A transport for one response. Its first write waits for the second, or the next await."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._held: bytes | None = None
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if self._held is None:
            self._held = data
            asyncio.get_running_loop().call_soon(self._flush)
        else:
            self._transport.write(self._held + data)
            self._held = b""

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held and not self.is_closing():
            self.write(b"")
