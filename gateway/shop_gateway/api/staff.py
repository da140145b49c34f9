"""The back office: products, coupons, orders and reviews."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import FastAPI, Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator

from shop.pricing.v1 import pricing_pb2
from shop_gateway import fields
from shop_gateway.api.conventions import V1, StaffMember, answer
from shop_gateway.api.idempotency import StaffKey, key_header
from shop_gateway.api.orders import Order, OrderPage, Status
from shop_gateway.api.products import Product, Review
from shop_gateway.facade.product_changes import ProductChange
from shop_gateway.facade.shop import Shop

STAFF = V1 + "/staff"
MAX_PRODUCTS = 100  # in one request; more would not fit in the time that a call is given
_KEY_HEADER = key_header(
    required=False, description="Makes the request safe to resend: it takes effect once."
)


@dataclass
class Counts:
    created: int
    existing: int


@dataclass
class SkuTwins:
    skus: list[str]


@dataclass
class Coupon:
    code: str
    percent_off: int
    amount_off_minor: int
    min_subtotal_minor: int
    max_uses: int | None
    active: bool
    uses: int

    @classmethod
    def of(cls, c: pricing_pb2.Coupon) -> "Coupon":
        limit = c.max_uses if c.HasField("max_uses") else None
        return cls(
            c.code, c.percent_off, c.amount_off_minor, c.min_subtotal_minor, limit, c.active, c.uses
        )


@dataclass
class CouponPage:
    items: list[Coupon]
    next_cursor: str | None


@dataclass
class AllReviews:
    items: list[Review]
    next_cursor: str | None


class ProductChanges(BaseModel):
    products: Annotated[dict[fields.Sku, ProductChange], Field(max_length=MAX_PRODUCTS)]
    only_new: Annotated[StrictBool, Field(description="Leave existing products alone.")] = False
    keep_stock: Annotated[StrictBool, Field(description="Leave their stock alone.")] = False

    @field_validator("products", mode="before")
    @classmethod
    def _count_first(cls, products: object) -> object:
        """Pydantic would check every entry of a mapping before it counts them."""
        if isinstance(products, dict) and len(products) > MAX_PRODUCTS:
            raise ValueError(f"must hold {MAX_PRODUCTS} products at most")
        return products


class CouponTerms(BaseModel):
    """Give either `percent_off` or `amount_off_minor`."""

    model_config = ConfigDict(extra="forbid")

    percent_off: fields.Percent = 0
    amount_off_minor: fields.Amount = 0
    min_subtotal_minor: fields.Amount = 0
    max_uses: fields.Stock | None = None
    active: StrictBool = True


class Moderation(BaseModel):
    hidden: StrictBool


def add_routes(app: FastAPI, shop: Shop) -> None:
    def gives(model: type) -> dict[str, Any]:
        return {"response_model": model, "tags": ["staff"]}

    def puts(model: type, *, or_creates: bool = False) -> dict[str, Any]:
        also = {201: {"model": model, "description": "Created."}} if or_creates else {}
        return {**gives(model), "responses": also, "openapi_extra": {"parameters": [_KEY_HEADER]}}

    @app.put(STAFF + "/products/{sku}", **puts(Product, or_creates=True))
    async def put_product(sku: fields.Sku, change: ProductChange, key: StaffKey) -> Response:
        """A new product needs a name and a price. The SKU may be in any case."""
        (put,) = await shop.staff.put_products({sku: change}, key)
        (offer,) = await shop.products.many([put.sku])
        return answer(Product.of(offer), 201 if put.created else 200)

    @app.put(STAFF + "/products", **puts(Counts))
    async def put_products(body: ProductChanges, key: StaffKey) -> Response:
        """Many at once, by SKU."""
        done = await shop.staff.put_products(
            body.products, key, only_new=body.only_new, keep_stock=body.keep_stock
        )
        created = sum(put.created for put in done)
        return answer(Counts(created, len(done) - created))

    @app.get(STAFF + "/sku-twins", **gives(SkuTwins))
    async def list_sku_twins(_: StaffMember) -> Response:
        """The SKUs that differ from another only in case, and so must be spelled exactly."""
        return answer(SkuTwins(await shop.staff.sku_twins()))

    @app.get(STAFF + "/coupons", **gives(CouponPage))
    async def list_coupons(_: StaffMember, cursor: fields.Cursor = "") -> Response:
        page = await shop.staff.coupons.page(cursor)
        return answer(CouponPage(list(map(Coupon.of, page.coupons)), page.next_cursor or None))

    @app.put(STAFF + "/coupons/{code}", **puts(Coupon, or_creates=True))
    async def put_coupon(
        code: fields.CouponCode, terms: CouponTerms, key: StaffKey, only_new: bool = False
    ) -> Response:
        coupon = pricing_pb2.Coupon(code=code, **terms.model_dump())
        put = await shop.staff.coupons.put(coupon, key, only_new=only_new)
        return answer(Coupon.of(put.coupon), 201 if put.created else 200)

    @app.get(STAFF + "/orders", **gives(OrderPage))
    async def list_all_orders(
        _: StaffMember, status: Status | None = None, cursor: fields.Cursor = ""
    ) -> Response:
        return answer(OrderPage.of(await shop.orders.all(status or "", cursor)))

    @app.get(STAFF + "/orders/{order_id}", **gives(Order))
    async def get_any_order(order_id: str, session: StaffMember) -> Response:
        return answer(Order.of(await shop.orders.get(session, order_id, as_staff=True)))

    @app.post(STAFF + "/orders/{order_id}/ship", **gives(Order))
    async def ship_order(order_id: str, _: StaffMember) -> Response:
        return answer(Order.of(await shop.orders.ship(order_id)))

    @app.post(STAFF + "/orders/{order_id}/refund", **gives(Order))
    async def refund_order(order_id: str, session: StaffMember) -> Response:
        """Cancel a paid order, which refunds and restocks it."""
        return answer(Order.of(await shop.orders.cancel(session, order_id, as_staff=True)))

    @app.get(STAFF + "/reviews", **gives(AllReviews))
    async def list_all_reviews(_: StaffMember, cursor: fields.Cursor = "") -> Response:
        page = await shop.reviews.all(cursor)
        return answer(AllReviews(list(map(Review.of, page.reviews)), page.next_cursor or None))

    @app.put(STAFF + "/reviews/{review_id}", **puts(Review))
    async def moderate_review(review_id: str, body: Moderation, key: StaffKey) -> Response:
        return answer(Review.of(await shop.reviews.moderate(review_id, key, hidden=body.hidden)))
