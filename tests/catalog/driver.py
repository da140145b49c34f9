"""The catalog service in this process: its RPCs and event handlers, on a real database."""

import uuid
from datetime import UTC, datetime

from shop.catalog.v1 import catalog_pb2 as pb
from shop.order.v1.events_pb2 import OrderPaid
from shop.pricing.v1.events_pb2 import PriceChanged
from shop_catalog.consumers import ORDER_EVENTS, PRICING_EVENTS
from shop_catalog.rpc import CatalogRpc
from shop_chassis.changes.log import ChangeLog
from shop_chassis.events.inbox import Event


def paid(units):
    lines = [{"sku": sku, "quantity": quantity} for sku, quantity in units.items()]
    return OrderPaid(order={"id": str(uuid.uuid4()), "lines": lines})


class Catalog:
    def __init__(self, database):
        self.database = database
        self.rpc = CatalogRpc(database, ChangeLog(database))

    async def put(self, *changes):
        return list((await self.rpc.put_products(pb.PutProductsRequest(changes=changes))).created)

    async def name(self, **names):
        await self.put(*({"sku": sku, "name": name} for sku, name in names.items()))

    async def get(self, sku):
        return (await self.rpc.get_products(pb.GetProductsRequest(skus=[sku]))).products[0]

    async def categories(self):
        return list((await self.rpc.list_categories(pb.ListCategoriesRequest())).categories)

    async def page(self, words="", **search):
        request = pb.SearchProductsRequest(searches=[{"words": words, **search}])
        return (await self.rpc.search_products(request)).pages[0]

    async def find(self, words="", cursor="", **search):
        """The SKUs on every page."""
        skus = []
        while True:
            page = await self.page(words, cursor=cursor, **search)
            skus += [product.sku for product in page.products]
            if not (cursor := page.next_cursor):
                return skus

    async def companions(self, sku):
        answer = await self.rpc.get_bought_together(pb.GetBoughtTogetherRequest(skus=[sku]))
        return list(answer.companions[0].skus)

    async def price(self, prices, version=1):
        await self.hear(
            *(PriceChanged(sku=sku, price_minor=p, version=version) for sku, p in prices.items())
        )

    async def hear(self, *messages):
        """Apply events of one type, as one batch."""
        events = [Event(uuid.uuid4(), message, datetime.now(UTC), "") for message in messages]
        async with self.database.transaction("test") as connection:
            await {**ORDER_EVENTS, **PRICING_EVENTS}[type(messages[0])](connection, events)

    async def rows(self, sql):
        return [tuple(row) for row in await self.database.read("test", sql)]
