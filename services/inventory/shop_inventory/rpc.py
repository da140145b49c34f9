"""Protobuf in and out."""

from shop.inventory.v1 import inventory_pb2 as pb
from shop_chassis.changes.log import ChangeLog
from shop_chassis.errors import Invalid
from shop_inventory.store import Store

MOST_UNITS = 1_000_000_000  # leaves room in an integer for what orders give back


class InventoryRpc:
    def __init__(self, store: Store, changes: ChangeLog) -> None:
        self._store = store
        self._changes = changes

    async def list_changes(self, request: pb.ListChangesRequest) -> pb.ListChangesResponse:
        return pb.ListChangesResponse(**await self._changes.since(request.cursor))

    async def get_stock(self, request: pb.GetStockRequest) -> pb.GetStockResponse:
        available = await self._store.available(list(request.skus))
        stock = (pb.Stock(sku=sku, available=available.get(sku, 0)) for sku in request.skus)
        return pb.GetStockResponse(stock=stock)

    async def reserve(self, request: pb.ReserveRequest) -> pb.ReserveResponse:
        wanted = {each.order_id: dict(each.units) for each in request.reservations}
        if any(count < 1 for units in wanted.values() for count in units.values()):
            raise Invalid("bad-quantity", "A reservation holds at least one unit of each product.")
        verdicts = await self._store.reserve(wanted)
        return pb.ReserveResponse(
            results=(
                pb.ReservationResult(held=v.held, short_sku=v.short_sku, sold_out=v.sold_out)
                for v in (verdicts[each.order_id] for each in request.reservations)
            )
        )

    async def release(self, request: pb.ReleaseRequest) -> pb.ReleaseResponse:
        await self._store.release(list(request.order_ids))
        return pb.ReleaseResponse(order_ids=request.order_ids)

    async def set_stock(self, request: pb.SetStockRequest) -> pb.SetStockResponse:
        levels = {each.sku: each.available for each in request.changes}
        if not all(0 <= units <= MOST_UNITS for units in levels.values()):
            raise Invalid("bad-stock", f"Stock is a whole number from 0 to {MOST_UNITS:,}.")
        only_if_new = {each.sku for each in request.changes if each.only_if_new}
        await self._store.set_available(levels, only_if_new)
        return pb.SetStockResponse()
