"""Order without an outbox. It commits and then publishes, and a crash can come in between."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from uuid import uuid4

from asyncpg import Connection
from redis.asyncio import Redis

from shop_chassis.database import Database
from shop_chassis.events.outbox import Events, Outbox
from shop_chassis.events.stream import Envelope, stream_key
from shop_chassis.lifecycle import run
from shop_chassis.redis_client import redis_errors
from shop_chassis.service import Service
from shop_order.__main__ import wire


class PublishAfterCommit(Outbox):
    def __init__(self, database: Database, redis: Redis) -> None:
        self._database = database
        self._redis = redis

    @asynccontextmanager
    async def transaction(self, name: str) -> AsyncIterator[tuple[Connection, Events]]:
        events = Events()
        async with self._database.transaction(name) as connection:
            yield connection, events
        # From here until Redis has them, the events exist only in this process's memory.
        pipeline = self._redis.pipeline(transaction=False)
        for row in events.rows:
            pipeline.xadd(stream_key("order"), Envelope(uuid4(), *row, datetime.now(UTC)).fields())
        with redis_errors():
            await pipeline.execute()


class WithoutOutbox(Service):
    def outbox(self, database: Database) -> Outbox:
        return PublishAfterCommit(database, self._redis(2))


if __name__ == "__main__":
    run("order", wire, WithoutOutbox)
