"""The buttons that replay and discard dead letters."""

from collections import Counter
from uuid import UUID

from redis.asyncio import Redis

from shop_chassis.errors import Unavailable
from shop_ops import dead_letters
from shop_ops.errors import ShopError

MAX_PER_PRESS = 500


async def resolve(
    database_url: str,
    redis: Redis,
    action: dead_letters.Action,
    consumer: str | None,
    event: UUID | None,
) -> str:
    try:
        async with dead_letters.connected(database_url) as connection:
            among = [c for c in await dead_letters.consumers(connection) if consumer in (None, c)]
            letters = await dead_letters.find(connection, among, MAX_PER_PRESS, event)
            outcomes = await dead_letters.resolve(connection, redis, action, letters)
    except Unavailable:
        raise ShopError("Redis does not answer. The dead letters are kept.") from None
    except dead_letters.UNREADABLE:
        raise ShopError("Postgres does not answer. The dead letters are kept.") from None
    if not outcomes:
        raise ShopError("There is no such dead letter any more.")
    counts = ", ".join(
        f"{number} {outcome}" for outcome, number in Counter(outcomes.values()).items()
    )
    return f"Replayed: {counts}." if action == "replay" else f"{counts}."
