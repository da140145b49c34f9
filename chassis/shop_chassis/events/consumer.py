"""Read a producer's stream as a consumer group: take a batch, apply it, only then acknowledge it.

Entries that were taken and never acknowledged, by a replica that died or froze, are claimed
after a few seconds. The inbox makes it harmless if that replica wakes up and applies them too.
A replica that is only slow renews its claim, and keeps them.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from shop_chassis.errors import Unavailable
from shop_chassis.events import stream
from shop_chassis.events.inbox import Inbox
from shop_chassis.events.stream import Envelope
from shop_chassis.faults import Faults
from shop_chassis.redis_client import redis_errors
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import metrics
from shop_chassis.telemetry.logs import log

BATCH = 500
BLOCK_MS = 1000  # well below the connection's timeout
ABANDONED_AFTER_MS = 3000
RENEW_EVERY = 1.0  # seconds

Entries = list[tuple[bytes, dict[bytes, bytes]]]


class Consumer:
    def __init__(
        self,
        producer: str,
        group: str,
        instance: str,
        redis: Redis,
        inbox: Inbox,
        faults: Faults,
        on_commit: Callable[[], None] | None = None,
    ) -> None:
        self._producer = producer
        self._stream = stream.stream_key(producer)
        self._group = group
        self._instance = instance
        self._redis = redis
        self._inbox = inbox
        self._faults = faults
        self._on_commit = on_commit
        self._unacknowledged: Entries = []  # tried again after an outage
        self._claim_from: Any = "0-0"

    async def consume(self) -> bool:
        self._unacknowledged = self._unacknowledged or await self._read()
        await self._handle(self._unacknowledged)
        taken, self._unacknowledged = len(self._unacknowledged), []
        return taken == BATCH

    async def maintain(self) -> bool:
        """Take over abandoned entries, report the lag, and prune the inbox."""
        with redis_errors():
            await stream.ensure_group(self._redis, self._producer, self._group)
            groups = await self._redis.xinfo_groups(self._stream)
            watermark: Any = await self._redis.get(stream.low_watermark_key(self._producer))
            self._claim_from, abandoned, _ = await self._redis.xautoclaim(
                self._stream,
                self._group,
                self._instance,
                ABANDONED_AFTER_MS,
                self._claim_from,
                count=BATCH,
            )
        mine = (group for group in groups if group["name"].decode() == self._group)
        lag = sum((group["lag"] or 0) + group["pending"] for group in mine)
        metrics.backlog.labels(self._group, f"consumer:{self._producer}").set(lag)
        await self._handle(abandoned)
        more = watermark and await self._inbox.prune(datetime.fromisoformat(watermark.decode()))
        return bool(more) or self._claim_from != b"0-0"

    async def _read(self) -> Entries:
        with redis_errors():
            try:
                reply: Any = await self._redis.xreadgroup(
                    self._group, self._instance, {self._stream: ">"}, BATCH, BLOCK_MS
                )
            except ResponseError:  # a first start, or Redis was emptied
                await stream.ensure_group(self._redis, self._producer, self._group)
                return []
        return reply[0][1] if reply else []

    async def _handle(self, entries: Entries) -> None:
        if not entries:
            return
        envelopes = []
        for entry_id, fields in entries:
            try:
                envelopes.append(Envelope.from_fields(fields))
            except (KeyError, ValueError):
                log.error("skipped a stream entry that no relay wrote", entry=entry_id.decode())
        entry_ids = [entry_id for entry_id, _ in entries]
        renewing = spawn(self._renew_claim(entry_ids))
        try:
            await self._inbox.receive([e for e in envelopes if e.replay_for in ("", self._group)])
        finally:
            renewing.cancel()
        metrics.events.labels(self._producer, self._group).inc(len(envelopes))
        if self._on_commit:
            self._on_commit()
        self._faults.crash_point("before", "inbox.ack")
        with redis_errors():
            await self._redis.xack(self._stream, self._group, *entry_ids)
        self._faults.crash_point("after", "inbox.ack")

    async def _renew_claim(self, entry_ids: list[Any]) -> None:
        """Claiming an entry again sets its idle time back to zero."""
        while True:
            await asyncio.sleep(RENEW_EVERY)
            with suppress(Unavailable), redis_errors():
                await self._redis.xclaim(
                    self._stream, self._group, self._instance, 0, entry_ids, justid=True
                )
