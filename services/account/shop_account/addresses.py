"""An account's saved addresses."""

from shop_account.domain import MOST_ADDRESSES
from shop_chassis.database import Database
from shop_chassis.errors import Conflict, NotFound

_LIST = "SELECT text, id::text FROM addresses WHERE account_id = $1 ORDER BY addresses.id DESC"


class Addresses:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, account_id: str) -> dict[str, str]:
        """The id of each text, newest first."""
        return dict(await self._database.read("address.list", _LIST, account_id))

    async def save(self, account_id: str, text: str) -> str:
        async with self._database.transaction("address.save") as connection:
            # With the account locked, concurrent saves can neither repeat nor pass the limit.
            lock = "SELECT FROM accounts WHERE id = $1 FOR NO KEY UPDATE"
            if not await connection.fetch(lock, account_id):
                raise NotFound("unknown-account", "There is no such account.")
            saved: dict[str, str] = dict(await connection.fetch(_LIST, account_id))
            if text in saved:
                return saved[text]
            if len(saved) >= MOST_ADDRESSES:
                raise Conflict(
                    "too-many-addresses",
                    f"An account holds {MOST_ADDRESSES} addresses at most. Delete one first.",
                )
            insert = "INSERT INTO addresses (account_id, text) VALUES ($1, $2) RETURNING id"
            return str(await connection.fetchval(insert, account_id, text))

    async def delete(self, account_id: str, address_id: str) -> None:
        sql = "DELETE FROM addresses WHERE account_id = $1 AND id = $2 RETURNING 1"
        if not await self._database.write("address.delete", sql, account_id, address_id):
            raise NotFound("unknown-address", "There is no such address.")
