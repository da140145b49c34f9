"""A leaky bucket for each e-mail address, kept in Postgres so that replicas share it.

A row holds one time: when the bucket will have drained. Each try pushes that time further, and a
try that would push it too far ahead is refused. A refused try adds nothing, so the wait is never
longer than one interval.
"""

from shop_account.domain import Allowance
from shop_chassis.database import Database
from shop_chassis.errors import Denied

PRUNE_BATCH = 5000


class Throttle:
    def __init__(self, database: Database, allowance: Allowance) -> None:
        self._database = database
        self._allowance = allowance
        self._headroom = allowance.every * (allowance.burst - 1)

    async def require_room(self, email: str) -> None:
        if await self._database.read(
            "throttle.check",
            "SELECT FROM throttles WHERE action = $1 AND email = $2 AND empty_at > now() + $3",
            self._allowance.action,
            email,
            self._headroom,
        ):
            raise self._refusal()

    async def spend(self, email: str) -> None:
        """One statement, so concurrent tries are counted one after another."""
        if not await self._database.write(
            "throttle.spend",
            """INSERT INTO throttles VALUES ($1, $2, now() + $3) ON CONFLICT (action, email)
               DO UPDATE SET empty_at = greatest(throttles.empty_at, now()) + $3
               WHERE throttles.empty_at <= clock_timestamp() + $4 RETURNING 1""",
            self._allowance.action,
            email,
            self._allowance.every,
            self._headroom,
        ):
            raise self._refusal()

    def _refusal(self) -> Denied:
        return Denied(self._allowance.cause, self._allowance.message)


async def forget_drained(database: Database) -> bool:
    pruned = await database.write(
        "throttle.prune",
        """DELETE FROM throttles WHERE (action, email) IN (
               SELECT action, email FROM throttles WHERE empty_at < now()
               LIMIT $1 FOR UPDATE SKIP LOCKED)
           RETURNING 1""",
        PRUNE_BATCH,
    )
    return len(pruned) == PRUNE_BATCH
