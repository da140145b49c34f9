"""An account's saved addresses."""

from collections.abc import Sequence
from uuid import uuid4

from shop.account.v1 import account_pb2 as pb
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import NotFound
from shop_gateway.fields import UUID


class Addresses:
    def __init__(self, client: RpcClient) -> None:
        self.dependency = client.dependency
        self._list = client.single(
            "ListAddresses", pb.ListAddressesRequest, pb.ListAddressesResponse
        )
        self._save = client.single("SaveAddress", pb.SaveAddressRequest, pb.SaveAddressResponse)
        self._delete = client.single(
            "DeleteAddress", pb.DeleteAddressRequest, pb.DeleteAddressResponse
        )

    async def of(self, account_id: str) -> Sequence[pb.Address]:
        return (await self._list(pb.ListAddressesRequest(account_id=account_id))).addresses

    async def save(self, account_id: str, text: str) -> pb.Address:
        asked = pb.SaveAddressRequest(account_id=account_id, text=text, request_id=str(uuid4()))
        return (await self._save(asked)).address

    async def delete(self, account_id: str, address_id: str) -> None:
        if not UUID.fullmatch(address_id):
            raise NotFound("unknown-address", "There is no such address.")
        await self._delete(
            pb.DeleteAddressRequest(
                account_id=account_id, address_id=address_id, request_id=str(uuid4())
            )
        )
