"""A connection to a stack's Postgres."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import asyncpg

from shop_ops.stack import Stack


@asynccontextmanager
async def connected(stack: Stack, role: str = "audit") -> AsyncIterator[asyncpg.Connection]:
    connection = await asyncpg.connect(stack.database_url(role), timeout=5)
    try:
        yield connection
    finally:
        connection.terminate()  # `close` would wait for a frozen server
