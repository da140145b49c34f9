"""An account's saved addresses.

A request's id is its idempotency key. Without one, a retried save would bring back an address that
was deleted in between, and a retried delete would answer "no such address".
"""

from asyncpg import Connection

from shop.account.v1 import account_pb2 as pb
from shop_account.domain import MAX_ADDRESSES
from shop_chassis.database import Database
from shop_chassis.errors import Conflict, NotFound
from shop_chassis.idempotency.keys import once

_LIST = "SELECT text, id::text FROM addresses WHERE account_id = $1 ORDER BY addresses.id DESC"


class Addresses:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of(self, account_id: str) -> dict[str, str]:
        """Maps each address's text to its id, newest first."""
        return dict(await self._database.read("address.list", _LIST, account_id))

    async def save(self, request: pb.SaveAddressRequest) -> pb.SaveAddressResponse:
        async with self._database.transaction("address.save") as connection:

            async def save() -> pb.SaveAddressResponse:
                address_id = await _insert(connection, request.account_id, request.text)
                return pb.SaveAddressResponse(address=pb.Address(id=address_id, text=request.text))

            return await once(connection, request.request_id, request, pb.SaveAddressResponse, save)

    async def delete(self, request: pb.DeleteAddressRequest) -> pb.DeleteAddressResponse:
        async with self._database.transaction("address.delete") as connection:

            async def delete() -> pb.DeleteAddressResponse:
                sql = "DELETE FROM addresses WHERE account_id = $1 AND id = $2 RETURNING 1"
                if not await connection.fetch(sql, request.account_id, request.address_id):
                    raise NotFound("unknown-address", "There is no such address.")
                return pb.DeleteAddressResponse()

            key = request.request_id
            return await once(connection, key, request, pb.DeleteAddressResponse, delete)


async def _insert(connection: Connection, account_id: str, text: str) -> str:
    # With the account locked, concurrent saves can neither repeat a text nor pass the limit.
    if not await connection.fetch(
        "SELECT FROM accounts WHERE id = $1 FOR NO KEY UPDATE", account_id
    ):
        raise NotFound("unknown-account", "There is no such account.")
    saved: dict[str, str] = dict(await connection.fetch(_LIST, account_id))
    if text in saved:
        return saved[text]
    if len(saved) >= MAX_ADDRESSES:
        raise Conflict(
            "too-many-addresses",
            f"An account holds {MAX_ADDRESSES} addresses at most. Delete one first.",
        )
    sql = "INSERT INTO addresses (account_id, text) VALUES ($1, $2) RETURNING id"
    return str(await connection.fetchval(sql, account_id, text))
