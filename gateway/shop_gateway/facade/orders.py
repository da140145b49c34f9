"""Place orders and read them. Nothing here is cached: it all belongs to one customer."""

import asyncio
from contextlib import suppress

from shop.order.v1 import order_pb2 as pb
from shop_chassis import deadline
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import Invalid, NotFound, Unavailable
from shop_gateway.facade.sessions import Session
from shop_gateway.fields import UUID

# After these pauses, in seconds, a checkout stops waiting and answers "pending".
FOLLOW_UPS = (0.1, 0.2, 0.4, 0.6, 0.6)
TIME_TO_ANSWER = 0.3


class Orders:
    def __init__(self, client: RpcClient) -> None:
        self.dependency = client.dependency
        self._place = client.plural("PlaceOrders", pb.NewOrder, pb.Placement)
        self._get = client.plural("GetOrders", pb.OrderRef, pb.Order)
        self._list = client.plural("ListOrders", pb.History, pb.OrderPage)
        self._find = client.single("FindOrder", pb.FindOrderRequest, pb.FindOrderResponse)
        self._fence = client.single("FenceKey", pb.FenceKeyRequest, pb.FenceKeyResponse)
        self._list_all = client.single(
            "ListAllOrders", pb.ListAllOrdersRequest, pb.ListAllOrdersResponse
        )
        self._cancel = client.single("CancelOrder", pb.CancelOrderRequest, pb.CancelOrderResponse)
        self._ship = client.single("ShipOrder", pb.ShipOrderRequest, pb.ShipOrderResponse)
        self._adopt = client.single("AdoptOrders", pb.AdoptOrdersRequest, pb.AdoptOrdersResponse)

    async def place(self, new: pb.NewOrder) -> pb.Order:
        """Returns the order once it is decided, or as pending when the time is up."""
        placement = await self._place(new)
        if placement.HasField("refusal"):
            raise Invalid(placement.refusal.cause, placement.refusal.message)
        # In a surge, a thousand requests waiting in vain would take the workers' CPU.
        return placement.order if placement.backlogged else await self.follow(placement.order)

    async def follow(self, order: pb.Order) -> pb.Order:
        """Wait a little for a pending order to be decided."""
        with suppress(Unavailable):  # it is accepted, so from here on nothing is an error
            for pause in FOLLOW_UPS:
                if order.status != "pending" or deadline.remaining() < pause + TIME_TO_ANSWER:
                    break
                await asyncio.sleep(pause)
                latest = await self._get(
                    pb.OrderRef(order_id=order.id, customer_id=order.customer_id)
                )
                order = latest if latest.id else order
        return order

    async def get(self, session: Session, order_id: str, *, as_staff: bool = False) -> pb.Order:
        order = await self._get(_ref(session, order_id, as_staff))
        if not order.id:
            raise _unknown()
        return order

    async def by_key(self, payer_id: str, key: str) -> pb.Order | None:
        """None means "not yet": a request with this key may still be on its way."""
        asked = pb.FindOrderRequest(customer_id=payer_id, idempotency_key=key)
        order = (await self._find(asked)).order
        return order if order.id else None

    async def fence(self, payer_id: str, key: str) -> pb.Order | None:
        """Like `by_key`, but None is final: no order can take the key any more."""
        asked = pb.FenceKeyRequest(customer_id=payer_id, idempotency_key=key)
        order = (await self._fence(asked)).order
        return order if order.id else None

    async def history(self, session: Session, cursor: str = "") -> pb.OrderPage:
        return await self._list(
            pb.History(customer_id=session.customer_id, cursor=_checked(cursor))
        )

    async def all(self, status: str = "", cursor: str = "") -> pb.OrderPage:
        asked = pb.ListAllOrdersRequest(status=status, cursor=_checked(cursor))
        return (await self._list_all(asked)).page

    async def cancel(self, session: Session, order_id: str, *, as_staff: bool = False) -> pb.Order:
        return (
            await self._cancel(pb.CancelOrderRequest(ref=_ref(session, order_id, as_staff)))
        ).order

    async def ship(self, order_id: str) -> pb.Order:
        if not UUID.fullmatch(order_id):
            raise _unknown()
        return (await self._ship(pb.ShipOrderRequest(order_id=order_id))).order

    async def adopt(self, guest_id: str, customer_id: str) -> None:
        asked = pb.AdoptOrdersRequest(guest_id=guest_id, customer_id=customer_id)
        while (await self._adopt(asked)).more:
            pass


def _ref(session: Session, order_id: str, as_staff: bool) -> pb.OrderRef:
    if not UUID.fullmatch(order_id):
        raise _unknown()
    if as_staff and session.staff:
        return pb.OrderRef(order_id=order_id, staff=True)
    return pb.OrderRef(order_id=order_id, customer_id=session.customer_id)


def _checked(cursor: str) -> str:
    if cursor and not UUID.fullmatch(cursor):
        raise Invalid("bad-cursor", "That is not the next_cursor of an earlier page.")
    return cursor


def _unknown() -> NotFound:
    return NotFound("unknown-order", "There is no such order.")
