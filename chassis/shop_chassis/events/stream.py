"""How events are stored in Redis: a stream for each producer, a group for each consumer."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from redis.asyncio import Redis
from redis.exceptions import ResponseError


def stream_key(producer: str) -> str:
    return f"events:{producer}"


def epoch_key(producer: str) -> str:
    return f"events:{producer}:epoch"


def low_watermark_key(producer: str) -> str:
    """Holds a time: every event created before it has been acknowledged by every group."""
    return f"events:{producer}:horizon"


def position(entry_id: bytes) -> list[int]:
    return [int(part) for part in entry_id.split(b"-")]


# One script, so that the epoch ends only if the group is new: otherwise the first call fails.
_CREATE_GROUP = """
    redis.call('XGROUP', 'CREATE', KEYS[1], ARGV[1], '0', 'MKSTREAM')
    redis.call('DEL', KEYS[2])"""


async def ensure_group(redis: Redis, producer: str, group: str) -> None:
    """A new group ends the epoch, so the relay publishes again all that the outbox still holds."""
    try:
        await redis.eval(_CREATE_GROUP, 2, stream_key(producer), epoch_key(producer), group)
    except ResponseError as error:
        if "BUSYGROUP" not in str(error):
            raise


@dataclass(frozen=True, slots=True)
class Envelope:
    id: UUID
    type: str  # the full name of a protobuf message
    body: bytes
    traceparent: str
    created_at: datetime
    replay_for: str = ""  # set on a replayed dead letter: the one consumer that it is meant for

    def fields(self) -> dict[Any, Any]:
        return {
            "id": str(self.id),
            "type": self.type,
            "body": self.body,
            "traceparent": self.traceparent,
            "created_at": self.created_at.isoformat(),
            "replay_for": self.replay_for,
        }

    @classmethod
    def from_fields(cls, fields: Mapping[bytes, bytes]) -> "Envelope":
        return cls(
            UUID(fields[b"id"].decode()),
            fields[b"type"].decode(),
            fields[b"body"],
            fields[b"traceparent"].decode(),
            datetime.fromisoformat(fields[b"created_at"].decode()),
            fields[b"replay_for"].decode(),
        )
