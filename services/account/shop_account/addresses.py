"""An account's saved addresses.

A change is remembered by its request's id. Without that, a repeated save would bring back an
address that was deleted in between, and a repeated delete would answer "no such address".
"""

from collections.abc import Awaitable, Callable

from asyncpg import Connection

from shop_account.domain import MOST_ADDRESSES
from shop_account.throttle import PRUNE_BATCH
from shop_chassis.database import Database
from shop_chassis.errors import Conflict, NotFound

_LIST = "SELECT text, id::text FROM addresses WHERE account_id = $1 ORDER BY addresses.id DESC"


class Addresses:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, account_id: str) -> dict[str, str]:
        """The id of each text, newest first."""
        return dict(await self._database.read("address.list", _LIST, account_id))

    async def save(self, account_id: str, text: str, request_id: str = "") -> str:
        async def insert(connection: Connection) -> str:
            saved: dict[str, str] = dict(await connection.fetch(_LIST, account_id))
            if text in saved:
                return saved[text]
            if len(saved) >= MOST_ADDRESSES:
                raise Conflict(
                    "too-many-addresses",
                    f"An account holds {MOST_ADDRESSES} addresses at most. Delete one first.",
                )
            sql = "INSERT INTO addresses (account_id, text) VALUES ($1, $2) RETURNING id"
            return str(await connection.fetchval(sql, account_id, text))

        return await self._once("address.save", account_id, request_id, insert)

    async def delete(self, account_id: str, address_id: str, request_id: str = "") -> None:
        async def remove(connection: Connection) -> str:
            sql = "DELETE FROM addresses WHERE account_id = $1 AND id = $2 RETURNING 1"
            if not await connection.fetch(sql, account_id, address_id):
                raise NotFound("unknown-address", "There is no such address.")
            return address_id

        await self._once("address.delete", account_id, request_id, remove)

    async def forget_requests(self) -> bool:
        pruned = await self._database.write(
            "address.prune",
            """DELETE FROM address_requests WHERE id = ANY(ARRAY(
                   SELECT id FROM address_requests WHERE made_at < now() - interval '1 hour'
                   LIMIT $1))
               RETURNING 1""",
            PRUNE_BATCH,
        )
        return len(pruned) == PRUNE_BATCH

    async def _once(
        self,
        step: str,
        account_id: str,
        request_id: str,
        change: Callable[[Connection], Awaitable[str]],
    ) -> str:
        """Make the change unless this request has made it, and return the address's id."""
        async with self._database.transaction(step) as connection:
            # With the account locked, concurrent changes can neither repeat nor pass the limit.
            lock = "SELECT FROM accounts WHERE id = $1 FOR NO KEY UPDATE"
            if not await connection.fetch(lock, account_id):
                raise NotFound("unknown-account", "There is no such account.")
            if not request_id:
                return await change(connection)
            earlier = "SELECT address_id FROM address_requests WHERE id = $1"
            if not (address_id := await connection.fetchval(earlier, request_id)):
                address_id = await change(connection)
                note = "INSERT INTO address_requests VALUES ($1, $2)"
                await connection.execute(note, request_id, address_id)
            return str(address_id)
