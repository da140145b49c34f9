"""Protobuf in and out."""

from collections.abc import Callable

from shop.order.v1 import order_pb2 as pb
from shop_chassis.errors import Invalid, NotFound
from shop_chassis.telemetry import tracing
from shop_order.domain import Key, OrderNotPaid, Purchase, Status
from shop_order.idempotency import IdempotencyKeys
from shop_order.place_order import PlaceOrder
from shop_order.store import PAGE, Store


class OrderRpc:
    def __init__(
        self,
        place_order: PlaceOrder,
        keys: IdempotencyKeys,
        store: Store,
        wake_worker: Callable[[], None],
    ) -> None:
        self._place_order = place_order
        self._keys = keys
        self._store = store
        self._wake_worker = wake_worker

    async def place_orders(self, request: pb.PlaceOrdersRequest) -> pb.PlaceOrdersResponse:
        traces = tracing.batch_parents()
        purchases = [_purchase(new, traces.get(i, "")) for i, new in enumerate(request.orders)]
        return pb.PlaceOrdersResponse(placements=await self._place_order.place(purchases))

    async def get_orders(self, request: pb.GetOrdersRequest) -> pb.GetOrdersResponse:
        found = await self._store.by_id([ref.order_id for ref in request.refs])
        return pb.GetOrdersResponse(
            orders=(_if_allowed(ref, found.get(ref.order_id)) or pb.Order() for ref in request.refs)
        )

    async def find_order(self, request: pb.FindOrderRequest) -> pb.FindOrderResponse:
        key = Key(request.customer_id, request.idempotency_key)
        return pb.FindOrderResponse(order=await self._find(key))

    async def fence_key(self, request: pb.FenceKeyRequest) -> pb.FenceKeyResponse:
        key = Key(request.customer_id, request.idempotency_key)
        await self._keys.fence(key)
        return pb.FenceKeyResponse(order=await self._find(key))

    async def list_orders(self, request: pb.ListOrdersRequest) -> pb.ListOrdersResponse:
        asked = request.histories
        pages = await self._store.histories(
            [h.customer_id for h in asked], [h.cursor for h in asked]
        )
        return pb.ListOrdersResponse(pages=map(_page, pages))

    async def list_all_orders(self, request: pb.ListAllOrdersRequest) -> pb.ListAllOrdersResponse:
        orders = await self._store.newest(request.status, request.cursor)
        return pb.ListAllOrdersResponse(page=_page(orders))

    async def cancel_order(self, request: pb.CancelOrderRequest) -> pb.CancelOrderResponse:
        order = await self._ship_or_cancel(request.ref, Status.CANCELLED)
        self._wake_worker()  # to compensate
        return pb.CancelOrderResponse(order=order)

    async def ship_order(self, request: pb.ShipOrderRequest) -> pb.ShipOrderResponse:
        ref = pb.OrderRef(order_id=request.order_id, staff=True)
        return pb.ShipOrderResponse(order=await self._ship_or_cancel(ref, Status.SHIPPED))

    async def adopt_orders(self, request: pb.AdoptOrdersRequest) -> pb.AdoptOrdersResponse:
        more = await self._store.adopt(request.guest_id, request.customer_id)
        return pb.AdoptOrdersResponse(more=more)

    async def _find(self, key: Key) -> pb.Order | None:
        stored = (await self._keys.find([key])).get(key)
        return stored.order if stored else None

    async def _ship_or_cancel(self, ref: pb.OrderRef, status: Status) -> pb.Order:
        await self._get(ref)  # refuses someone else's order
        order = await self._store.ship_or_cancel(ref.order_id, status) or await self._get(ref)
        if order.status != status:  # a repeated request finds it equal, and succeeds
            raise OrderNotPaid(order.status, status)
        return order

    async def _get(self, ref: pb.OrderRef) -> pb.Order:
        found = await self._store.by_id([ref.order_id])
        if order := _if_allowed(ref, found.get(ref.order_id)):
            return order
        raise NotFound("unknown-order", "There is no such order.")


def _if_allowed(ref: pb.OrderRef, order: pb.Order | None) -> pb.Order | None:
    return order if order and (ref.staff or ref.customer_id == order.customer_id) else None


def _purchase(new: pb.NewOrder, traceparent: str) -> Purchase:
    units = {line.sku: line.quantity for line in new.lines}
    if not units or len(units) < len(new.lines) or min(units.values()) < 1:
        raise Invalid("bad-lines", "An order has one line for each product, of one unit or more.")
    return Purchase(
        Key(new.customer_id, new.idempotency_key),
        units,
        new.email,
        new.address,
        new.card,
        new.coupon,
        new.expected_total_minor if new.HasField("expected_total_minor") else None,
        new.language,
        traceparent,
    )


def _page(orders: list[pb.Order]) -> pb.OrderPage:
    more = len(orders) > PAGE
    return pb.OrderPage(orders=orders[:PAGE], next_cursor=orders[PAGE - 1].id if more else "")
