"""Pricing with a retry loop of its own around each query, as data layers often have.

An attempt that times out is not cancelled. It still waits for a connection and runs, though nobody
will read its result. With the callers' retries on top, the load multiplies.
"""

import asyncio
from pathlib import Path
from typing import Any

from asyncpg import Record

from shop_chassis.database import Database
from shop_chassis.errors import Unavailable
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import metrics
from shop_pricing.__main__ import wire

TRIES, TRY_TIMEOUT = 3, 0.15


class Retrying(Service):
    def database(self, migrations: Path) -> Database:
        database = super().database(migrations)
        read, connections = database.read, asyncio.Semaphore(self.settings.pool_size)

        async def read_queued(name: str, sql: str, *args: Any) -> list[Record]:
            async with connections:  # first come, first served, with no limit on the wait
                return await read(name, sql, *args)

        async def read_with_retries(name: str, sql: str, *args: Any) -> list[Record]:
            for retry in range(TRIES):
                metrics.retries.labels(self.name, "postgres").inc(retry > 0)
                query = spawn(read_queued(name, sql, *args))
                query.add_done_callback(asyncio.Task.exception)  # mark any error as retrieved
                await asyncio.wait([query], timeout=TRY_TIMEOUT)
                if query.done() and not query.exception():
                    return query.result()
            raise Unavailable("postgres", "timed out")

        database.read = read_with_retries  # type: ignore[method-assign]
        return database


if __name__ == "__main__":
    run("pricing", wire, Retrying)
