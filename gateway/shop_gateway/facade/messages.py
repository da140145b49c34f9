"""A customer's inbox of notifications."""

from shop.notification.v1 import notification_pb2 as pb
from shop_chassis.calls.rpc import RpcClient
from shop_gateway.fields import UUID


class Messages:
    def __init__(self, client: RpcClient) -> None:
        self._list = client.single("ListMessages", pb.ListMessagesRequest, pb.ListMessagesResponse)
        self._mark = client.single("MarkRead", pb.MarkReadRequest, pb.MarkReadResponse)

    async def page(self, customer_id: str, cursor: str = "") -> pb.ListMessagesResponse:
        return await self._list(pb.ListMessagesRequest(customer_id=customer_id, cursor=cursor))

    async def mark_read(self, customer_id: str, message_ids: list[str]) -> None:
        ids = filter(UUID.fullmatch, message_ids)
        await self._mark(pb.MarkReadRequest(customer_id=customer_id, message_ids=ids))
