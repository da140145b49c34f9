"""Ask Postgres and Redis whether they serve. An open port says too little: both listen while
they are still reading their data back, and Docker accepts connections on a container's behalf.
"""

import socket
import struct
from contextlib import suppress

TIMEOUT = 1  # second


def postgres(address: str) -> bool:
    """As pg_isready does: begin to sign in. A server that is ready asks for the password."""
    startup = struct.pack("!hh", 3, 0) + b"user\0postgres\0\0"
    return _answers(address, struct.pack("!i", 4 + len(startup)) + startup, b"R")


def redis(address: str, password: str) -> bool:
    return _answers(address, f"AUTH {password}\r\nPING\r\n".encode(), b"+OK\r\n+PONG\r\n")


def _answers(address: str, question: bytes, expected: bytes) -> bool:
    host, port = address.split(":")
    with suppress(OSError), socket.create_connection((host, int(port)), TIMEOUT) as connection:
        connection.sendall(question)
        with connection.makefile("rb") as reply:
            return reply.read(len(expected)) == expected
    return False
