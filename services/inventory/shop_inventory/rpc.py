"""Protobuf in and out."""

from shop.inventory.v1 import inventory_pb2 as pb
from shop_chassis.changes.log import ChangeLog
from shop_chassis.errors import Invalid
from shop_inventory.domain import MAX_UNITS, StockChange, StockLevel
from shop_inventory.store import Store


class InventoryRpc:
    def __init__(self, store: Store, changes: ChangeLog) -> None:
        self._store = store
        self._changes = changes

    async def list_changes(self, request: pb.ListChangesRequest) -> pb.ListChangesResponse:
        return pb.ListChangesResponse(**await self._changes.since(request.cursor))

    async def get_stock(self, request: pb.GetStockRequest) -> pb.GetStockResponse:
        levels, stock = await self._store.levels(list(request.skus)), []
        for sku in request.skus:
            available, last_edit = levels.get(sku, (0, 0))
            stock.append(pb.Stock(sku=sku, available=available, last_edit=last_edit))
        return pb.GetStockResponse(stock=stock)

    async def reserve(self, request: pb.ReserveRequest) -> pb.ReserveResponse:
        wanted = {each.order_id: dict(each.units) for each in request.reservations}
        if any(count < 1 for units in wanted.values() for count in units.values()):
            raise Invalid("bad-quantity", "A reservation holds at least one unit of each product.")
        allocations = await self._store.reserve(wanted)
        return pb.ReserveResponse(
            results=(
                pb.ReservationResult(held=v.held, short_sku=v.short_sku, sold_out=v.sold_out)
                for v in (allocations[each.order_id] for each in request.reservations)
            )
        )

    async def release(self, request: pb.ReleaseRequest) -> pb.ReleaseResponse:
        await self._store.release(list(request.order_ids))
        return pb.ReleaseResponse(order_ids=request.order_ids)

    async def set_stock(self, request: pb.SetStockRequest) -> pb.SetStockResponse:
        changes = {each.sku: _change(each) for each in request.changes}
        await self._store.set_available(changes, request.edit)
        return pb.SetStockResponse()


def _change(change: pb.StockChange) -> StockChange:
    if not 0 <= change.available <= MAX_UNITS:
        raise Invalid("bad-stock", f"Stock is a whole number from 0 to {MAX_UNITS:,}.")
    seen = StockLevel(change.expected.available, change.expected.last_edit)
    expected = seen if change.HasField("expected") else None
    return StockChange(change.available, change.only_if_new, expected)
