"""Staff's changes to products and coupons.

A product lives in three services, and no transaction spans them. So every write is absolute and
safe to repeat, and the catalog's comes last: a new product shows only once it is whole.
"""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from shop.catalog.v1 import catalog_pb2 as catalog
from shop.inventory.v1 import inventory_pb2 as inventory
from shop.pricing.v1 import pricing_pb2 as pricing
from shop_chassis.calls.fanout import FanOut
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import Invalid
from shop_gateway import fields
from shop_gateway.facade.products import Products


class ProductChange(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    name: fields.Name | None = None
    name_bn: fields.OptionalName | None = None
    category: fields.OptionalName | None = None
    category_bn: fields.OptionalName | None = None
    description: fields.Prose | None = None
    description_bn: fields.Prose | None = None
    picture: Annotated[str, Field(pattern=r"^[a-z0-9-]{0,64}$")] | None = None
    price_minor: fields.Price | None = None
    available: fields.Stock | None = None


class Staff:
    def __init__(
        self,
        names: RpcClient,
        prices: RpcClient,
        stock: RpcClient,
        products: Products,
        fan_out: FanOut,
    ) -> None:
        self._products = products
        self._fan_out = fan_out
        self._get = names.single(
            "GetProducts", catalog.GetProductsRequest, catalog.GetProductsResponse
        )
        self._put = names.single(
            "PutProducts", catalog.PutProductsRequest, catalog.PutProductsResponse
        )
        self._set_prices = prices.single(
            "SetPrices", pricing.SetPricesRequest, pricing.SetPricesResponse
        )
        self._set_stock = stock.single(
            "SetStock", inventory.SetStockRequest, inventory.SetStockResponse
        )
        self._put_coupon = prices.single(
            "PutCoupon", pricing.PutCouponRequest, pricing.PutCouponResponse
        )
        self._list_coupons = prices.single(
            "ListCoupons", pricing.ListCouponsRequest, pricing.ListCouponsResponse
        )

    async def put_products(
        self, changes: dict[str, ProductChange], *, only_new: bool = False, keep_stock: bool = False
    ) -> list[bool]:
        """Returns which were created. With `keep_stock`, only new products get their stock."""
        known = (await self._get(catalog.GetProductsRequest(skus=changes))).products
        prices, stock = pricing.SetPricesRequest(), inventory.SetStockRequest()
        names = catalog.PutProductsRequest()
        for (sku, change), before in zip(changes.items(), known, strict=True):
            if before.sku and only_new:
                continue
            if not before.sku and (change.name is None or change.price_minor is None):
                raise Invalid(
                    "incomplete-product", f"{sku} is new, so it needs a name and a price."
                )
            if change.price_minor is not None:
                prices.changes.add(sku=sku, price_minor=change.price_minor)
            if change.available is not None:
                keep = keep_stock and bool(before.sku)
                stock.changes.add(sku=sku, available=change.available, only_if_new=keep)
            texts = change.model_dump(exclude={"price_minor", "available"}, exclude_none=True)
            names.changes.add(sku=sku, only_if_new=only_new, **texts)
        await self._fan_out(self._price(prices), self._stock(stock))
        await self._put(names)
        for sku in changes:
            self._products.forget(sku)
        return [not before.sku for before in known]

    async def put_coupon(
        self, coupon: pricing.Coupon, *, only_new: bool = False
    ) -> pricing.PutCouponResponse:
        if not coupon.code:
            raise Invalid("bad-coupon", "A coupon needs a code.")
        return await self._put_coupon(pricing.PutCouponRequest(coupon=coupon, only_if_new=only_new))

    async def coupons(self, cursor: str = "") -> pricing.ListCouponsResponse:
        return await self._list_coupons(pricing.ListCouponsRequest(cursor=cursor))

    async def _price(self, request: pricing.SetPricesRequest) -> None:
        if request.changes:
            await self._set_prices(request)

    async def _stock(self, request: inventory.SetStockRequest) -> None:
        if request.changes:
            await self._set_stock(request)
