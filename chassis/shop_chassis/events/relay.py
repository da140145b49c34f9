"""The outbox relay copies rows to a Redis Stream, at least once and in no promised order.

Postgres is the source of truth, and Redis may lose data. So a row stays in the outbox until every
subscriber has acknowledged it, marked with the epoch in which it was published. When Redis
restarts, is emptied or gains a consumer group, the epoch changes and all rows go out again.

A consumer group is added to the table `subscribers` when it first appears. Add it beforehand if it
must miss nothing that other groups acknowledge before its first start.
"""

import secrets
from datetime import timedelta
from typing import Any

from redis.asyncio import Redis

from shop_chassis.database import Database
from shop_chassis.events import stream
from shop_chassis.events.stream import Envelope
from shop_chassis.faults import Faults
from shop_chassis.redis_client import redis_errors
from shop_chassis.telemetry import metrics

BATCH = 500
PRUNE_BATCH = 10_000
# Far longer than any transaction stays open.
RETENTION = timedelta(seconds=30)


class Relay:
    def __init__(
        self,
        producer: str,
        database: Database,
        redis: Redis,
        faults: Faults,
        retention: timedelta = RETENTION,
    ) -> None:
        self._producer = producer
        self._stream = stream.stream_key(producer)
        self._database = database
        self._redis = redis
        self._faults = faults
        self._retention = retention
        self._epoch = ""

    async def publish(self) -> bool:
        """Publish one batch. Rows are chosen by state: ids do not commit in order."""
        rows = await self._database.read(
            "outbox.read",
            """SELECT id, type, body, traceparent, created_at FROM outbox
               WHERE epoch IS NULL ORDER BY id LIMIT $1""",
            BATCH,
        )
        if not rows:
            return False
        # If the epoch changes from here on, these rows get the old epoch and go out again.
        epoch = self._epoch or await self._follow_epoch()
        pipeline = self._redis.pipeline(transaction=False)
        for row in rows:
            pipeline.xadd(self._stream, Envelope(*row).fields())
        self._faults.crash_point("before", "outbox.publish")
        with redis_errors():
            entry_ids = await pipeline.execute()
        self._faults.crash_point("after", "outbox.publish")
        await self._database.write(
            "outbox.mark",
            """UPDATE outbox SET epoch = $1, position = string_to_array(sent.entry, '-')::bigint[]
               FROM unnest($2::uuid[], $3::text[]) AS sent (id, entry)
               WHERE outbox.id = sent.id AND outbox.id = ANY($2)""",
            epoch,
            [row["id"] for row in rows],
            [entry_id.decode() for entry_id in entry_ids],
        )
        return len(rows) == BATCH

    async def maintain(self) -> bool:
        """Notice a new epoch, and drop what every group has acknowledged."""
        (waiting,) = await self._database.read(
            "outbox.count", "SELECT count(*) FROM outbox WHERE epoch IS NULL"
        )
        metrics.backlog.labels(self._producer, "outbox").set(waiting["count"])
        epoch = await self._follow_epoch()
        unread_from = await self._oldest_unacknowledged()
        if unread_from is None or epoch != await self._read_epoch():
            return False
        (pruned,) = await self._database.write(
            "outbox.prune",
            """WITH pruned AS (
                   DELETE FROM outbox WHERE id = ANY(ARRAY(
                       SELECT id FROM outbox
                       WHERE epoch = $1 AND position < $2 AND created_at < now() - $3::interval
                       LIMIT $4))
                   RETURNING id)
               SELECT (SELECT count(*) FROM pruned),
                      least(now(), (SELECT min(created_at) FROM outbox)) - $3 AS watermark""",
            epoch,
            unread_from,
            self._retention,
            PRUNE_BATCH,
        )
        cleanup = self._redis.pipeline(transaction=False)
        cleanup.xtrim(self._stream, minid="{}-{}".format(*unread_from), approximate=False)
        cleanup.set(stream.low_watermark_key(self._producer), pruned["watermark"].isoformat())
        with redis_errors():
            await cleanup.execute()
        return bool(pruned["count"] == PRUNE_BATCH)

    async def _read_epoch(self) -> str:
        """The server's run id changes when it restarts; our marker vanishes when it is emptied."""
        key = stream.epoch_key(self._producer)
        pipeline = self._redis.pipeline()
        pipeline.set(key, secrets.token_hex(4), nx=True)
        pipeline.get(key)
        pipeline.info("server")
        with redis_errors():
            _, marker, server = await pipeline.execute()
        return f"{server['run_id']!s:.8}-{marker.decode()}"

    async def _follow_epoch(self) -> str:
        self._epoch = await self._read_epoch()
        await self._database.write(
            "outbox.requeue",
            """UPDATE outbox SET epoch = NULL, position = NULL
               WHERE id = ANY(ARRAY(
                   SELECT id FROM outbox WHERE epoch < $1
                   UNION ALL SELECT id FROM outbox WHERE epoch > $1 LIMIT 50000))""",
            self._epoch,
        )
        return self._epoch

    async def _oldest_unacknowledged(self) -> list[int] | None:
        """The first position that some group still needs. None while that cannot be known."""
        with redis_errors():
            exists = await self._redis.exists(self._stream)
            groups: list[Any] = await self._redis.xinfo_groups(self._stream) if exists else []
        present = [group["name"].decode() for group in groups]
        missing = await self._database.write(
            "outbox.subscribers",
            """WITH new AS (
                   INSERT INTO subscribers SELECT unnest($1::text[]) ON CONFLICT DO NOTHING)
               SELECT name FROM subscribers WHERE name <> ALL($1)""",
            present,
        )
        needed = []
        with redis_errors():
            for row in missing:
                await stream.ensure_group(self._redis, self._producer, row["name"])
            for group in groups:
                milliseconds, sequence = stream.position(group["last-delivered-id"])
                needed.append([milliseconds, sequence + 1])
                if group["pending"]:
                    pending = await self._redis.xpending(self._stream, group["name"])
                    if pending["min"]:
                        needed.append(stream.position(pending["min"]))
        return None if missing else min(needed, default=None)
