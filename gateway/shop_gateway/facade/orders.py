"""Place orders and read them. Nothing here is cached: it all belongs to one customer."""

from shop.order.v1 import order_pb2 as pb
from shop_chassis import deadline, long_poll
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import Invalid, NotFound, Unavailable
from shop_gateway.facade.sessions import Session
from shop_gateway.fields import UUID

POLL_FOR = 2.0  # seconds, after which a checkout is answered as pending
TIME_TO_ANSWER = 0.3  # seconds of the request's deadline that polling leaves unused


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
        if placement.backlogged:  # polling would be in vain, and would take the workers' CPU
            return placement.order
        return await self.poll(placement.order)

    async def poll(self, order: pb.Order) -> pb.Order:
        """Ask after a pending order until it is decided, or the time is up."""

        async def ask_again() -> pb.Order:
            latest = await self._get(pb.OrderRef(order_id=order.id, customer_id=order.customer_id))
            return latest if latest.id else order  # empty if the guest has since signed in

        try:
            return await long_poll.poll(
                order,
                ask_again,
                is_pending=lambda order: order.status == "pending",
                backoff=(0.1, 0.6),
                within=min(POLL_FOR, deadline.remaining() - TIME_TO_ANSWER),
            )
        except Unavailable:  # the order is accepted, so the answer is "pending" and not an error
            return order

    async def get(self, session: Session, order_id: str, *, as_staff: bool = False) -> pb.Order:
        order = await self._get(_ref(session, order_id, as_staff))
        if not order.id:
            raise _not_found()
        return order

    async def by_key(self, payer_id: str, key: str) -> pb.Order | None:
        """None means "not yet": a request with this key may still be on its way."""
        asked = pb.FindOrderRequest(customer_id=payer_id, idempotency_key=key)
        order = (await self._find(asked)).order
        return order if order.id else None

    async def fence(self, payer_id: str, key: str) -> pb.Order | None:
        """Like `by_key`, but None is definite: no order can take the key any more."""
        asked = pb.FenceKeyRequest(customer_id=payer_id, idempotency_key=key)
        order = (await self._fence(asked)).order
        return order if order.id else None

    async def history(self, session: Session, cursor: str = "") -> pb.OrderPage:
        return await self._list(
            pb.History(customer_id=session.customer_id, cursor=_valid_cursor(cursor))
        )

    async def all(self, status: str = "", cursor: str = "") -> pb.OrderPage:
        asked = pb.ListAllOrdersRequest(status=status, cursor=_valid_cursor(cursor))
        return (await self._list_all(asked)).page

    async def cancel(self, session: Session, order_id: str, *, as_staff: bool = False) -> pb.Order:
        asked = pb.CancelOrderRequest(ref=_ref(session, order_id, as_staff))
        return (await self._cancel(asked)).order

    async def ship(self, order_id: str) -> pb.Order:
        if not UUID.fullmatch(order_id):
            raise _not_found()
        return (await self._ship(pb.ShipOrderRequest(order_id=order_id))).order

    async def adopt(self, guest_id: str, customer_id: str) -> None:
        asked = pb.AdoptOrdersRequest(guest_id=guest_id, customer_id=customer_id)
        while (await self._adopt(asked)).more:
            pass


def _ref(session: Session, order_id: str, as_staff: bool) -> pb.OrderRef:
    if not UUID.fullmatch(order_id):
        raise _not_found()
    if as_staff and session.staff:
        return pb.OrderRef(order_id=order_id, staff=True)
    return pb.OrderRef(order_id=order_id, customer_id=session.customer_id)


def _valid_cursor(cursor: str) -> str:
    if cursor and not UUID.fullmatch(cursor):
        raise Invalid("bad-cursor", "That is not the next_cursor of an earlier page.")
    return cursor


def _not_found() -> NotFound:
    return NotFound("unknown-order", "There is no such order.")
