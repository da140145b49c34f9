"""A rate limit for each e-mail address: a leaky bucket (GCRA), in Postgres so replicas share it.

A row holds one time: when the bucket will be empty. Each attempt moves that time later, and one
that would move it too far ahead is refused. A refused attempt adds nothing, so the wait is never
longer than one interval.
"""

from shop_account.domain import RateLimit
from shop_chassis.database import Database
from shop_chassis.errors import Denied

PRUNE_BATCH = 5000


class RateLimiter:
    def __init__(self, database: Database, limit: RateLimit) -> None:
        self._database = database
        self._limit = limit
        self._burst_tolerance = limit.every * (limit.burst - 1)

    async def check(self, email: str) -> None:
        """Raise if the limit is reached, without counting an attempt."""
        if await self._database.read(
            "throttle.check",
            "SELECT FROM throttles WHERE action = $1 AND email = $2 AND empty_at > now() + $3",
            self._limit.action,
            email,
            self._burst_tolerance,
        ):
            raise self._refusal()

    async def acquire(self, email: str) -> None:
        """Count an attempt, or raise. It is one statement, so concurrent attempts cannot race."""
        if not await self._database.write(
            "throttle.spend",
            """INSERT INTO throttles VALUES ($1, $2, now() + $3) ON CONFLICT (action, email)
               DO UPDATE SET empty_at = greatest(throttles.empty_at, now()) + $3
               WHERE throttles.empty_at <= clock_timestamp() + $4 RETURNING 1""",
            self._limit.action,
            email,
            self._limit.every,
            self._burst_tolerance,
        ):
            raise self._refusal()

    def _refusal(self) -> Denied:
        return Denied(self._limit.cause, self._limit.message)


async def prune_buckets(database: Database) -> bool:
    pruned = await database.write(
        "throttle.prune",
        """DELETE FROM throttles WHERE (action, email) IN (
               SELECT action, email FROM throttles WHERE empty_at < now()
               LIMIT $1 FOR UPDATE SKIP LOCKED)
           RETURNING 1""",
        PRUNE_BATCH,
    )
    return len(pruned) == PRUNE_BATCH
