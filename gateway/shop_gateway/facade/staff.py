"""Staff's changes to products.

A product lives in three services, and no transaction spans them. So the catalog first gives the
edit a number, the same one each time that its idempotency key is sent. Each service uses that as a
fencing token: it applies the edit once, and never over a later one. The catalog's write comes
last, so a new product shows only once it is whole.
"""

from hashlib import sha256
from typing import NamedTuple

import orjson

from shop.catalog.v1 import catalog_pb2 as catalog
from shop.inventory.v1 import inventory_pb2 as inventory
from shop.pricing.v1 import pricing_pb2 as pricing
from shop_chassis.calls.fanout import FanOut
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.idempotency.fencing import edit_conflict
from shop_gateway.facade.coupons import Coupons
from shop_gateway.facade.product_changes import Expected, ProductChange, Progress, texts_of
from shop_gateway.facade.products import Products


class Put(NamedTuple):
    sku: str  # as the shop spells it
    created: bool


class Staff:
    def __init__(
        self,
        names: RpcClient,
        prices: RpcClient,
        stock: RpcClient,
        products: Products,
        fan_out: FanOut,
    ) -> None:
        self.coupons = Coupons(prices)
        self._products = products
        self._fan_out = fan_out
        self._begin_edit = names.single(
            "BeginEdit", catalog.BeginEditRequest, catalog.BeginEditResponse
        )
        self._put = names.single(
            "PutProducts", catalog.PutProductsRequest, catalog.PutProductsResponse
        )
        self._list_twins = names.single(
            "ListSkuTwins", catalog.ListSkuTwinsRequest, catalog.ListSkuTwinsResponse
        )
        self._get_price = prices.plural("GetPrices", str, pricing.Price)
        self._set_prices = prices.single(
            "SetPrices", pricing.SetPricesRequest, pricing.SetPricesResponse
        )
        self.stock_of = stock.plural("GetStock", str, inventory.Stock)  # bypasses the cache
        self._set_stock = stock.single(
            "SetStock", inventory.SetStockRequest, inventory.SetStockResponse
        )

    async def sku_twins(self) -> list[str]:
        return list((await self._list_twins(catalog.ListSkuTwinsRequest())).skus)

    async def put_products(
        self,
        changes: dict[str, ProductChange],
        key: str,
        *,
        only_new: bool = False,
        keep_stock: bool = False,
    ) -> list[Put]:
        """With `keep_stock`, only new products get their stock."""
        begun = await self._begin(changes, key, only_new, keep_stock)
        stock = inventory.SetStockRequest(edit=begun.edit)
        prices = pricing.SetPricesRequest(edit=begun.edit)
        names = catalog.PutProductsRequest(edit=begun.edit)
        for target, change in zip(begun.targets, changes.values(), strict=True):
            if target.exists and only_new:
                continue
            sku = target.sku
            if not target.exists:  # even 0 is written, over what an unfinished create has left
                stock.changes.add(sku=sku, available=change.available or 0)
            elif change.available is not None:
                stock.changes.add(sku=sku, available=change.available, only_if_new=keep_stock)
            if change.price_minor is not None:
                prices.changes.add(sku=sku, price_minor=change.price_minor)
            names.changes.add(sku=sku, only_if_new=only_new, **change.texts())
        try:
            if stock.changes and prices.changes:  # write neither if pricing is known to be down
                await self._get_price(prices.changes[0].sku)
            if stock.changes:
                await self._set_stock(stock)
            if prices.changes:
                await self._set_prices(prices)
            answers = (await self._put(names)).created
        finally:
            for each in names.changes:
                self._products.invalidate(each.sku)
        created = {each.sku for each, new in zip(names.changes, answers, strict=True) if new}
        return [Put(target.sku, target.sku in created) for target in begun.targets]

    async def edit_product(
        self, sku: str, change: ProductChange, expected: Expected, key: str, progress: Progress
    ) -> None:
        """Save a form. It is refused if someone else has changed one of the same fields."""
        edit = (await self._begin({sku: change}, key, expected)).edit
        try:
            # Checking first finds most outages and conflicts before the first write, so that few
            # edits stop half way. Each service checks again as it writes.
            await self._fan_out(
                self._check_price(sku, change, expected), self._check_texts(sku, change, expected)
            )
            if change.available is not None:
                stock = inventory.SetStockRequest(edit=edit)
                units = stock.changes.add(sku=sku, available=change.available)
                if expected.available is not None:
                    units.expected.available = expected.available
                    units.expected.last_edit = expected.stock_edit
                await progress.track(["available"], self._set_stock(stock))
            if change.price_minor is not None:
                prices = pricing.SetPricesRequest(edit=edit)
                prices.changes.add(
                    sku=sku, price_minor=change.price_minor, expected_minor=expected.price_minor
                )
                await progress.track(["price_minor"], self._set_prices(prices))
            if texts := change.texts():
                names = catalog.PutProductsRequest(edit=edit)
                names.changes.add(sku=sku, expected=expected.texts, **texts)
                await progress.track(texts, self._put(names))
        finally:
            self._products.invalidate(sku)

    async def _begin(
        self, changes: dict[str, ProductChange], key: str, *options: object
    ) -> catalog.BeginEditResponse:
        whole = {sku: change.model_dump(exclude_none=True) for sku, change in changes.items()}
        request = catalog.BeginEditRequest(
            idempotency_key=key, digest=sha256(orjson.dumps([whole, options])).digest()
        )
        for sku, change in changes.items():
            request.items.add(sku=sku, complete=None not in (change.name, change.price_minor))
        return await self._begin_edit(request)

    async def _check_price(self, sku: str, change: ProductChange, expected: Expected) -> None:
        if change.price_minor is not None:
            now = (await self._get_price(sku)).price_minor
            if expected.price_minor and now not in (expected.price_minor, change.price_minor):
                raise edit_conflict()

    async def _check_texts(self, sku: str, change: ProductChange, expected: Expected) -> None:
        if expected.texts:
            self._products.invalidate(sku)
            stored, wanted = texts_of(await self._products.entry(sku)), change.texts()
            if any(stored[name] not in (was, wanted[name]) for name, was in expected.texts.items()):
                raise edit_conflict()
