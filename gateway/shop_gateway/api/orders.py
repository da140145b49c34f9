"""Placing, reading and cancelling orders."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field, field_validator

from shop.order.v1 import order_pb2 as pb
from shop_chassis.errors import Refused
from shop_chassis.telemetry import tracing
from shop_gateway import fields, problems
from shop_gateway.api.conventions import V1, Customer, answer, moment
from shop_gateway.api.idempotency import key_header, required_key
from shop_gateway.facade.checkout import Details
from shop_gateway.facade.shop import Shop

Status = Literal["pending", "paid", "rejected", "shipped", "cancelled"]

_KEY_HEADER = key_header(
    required=True, description="Yours to choose. Sending it again answers for the same order."
)


@dataclass
class Line:
    sku: str
    quantity: int
    unit_price_minor: int | None
    total_minor: int | None


@dataclass
class Rejection:
    type: str
    detail: str


@dataclass
class Order:
    """total = subtotal - discount + VAT + delivery. The amounts are null until it is quoted."""

    id: str
    status: Status
    lines: list[Line]
    placed_at: datetime
    email: str
    address: str
    coupon: str | None
    refunded: bool
    rejection: Rejection | None = None
    subtotal_minor: int | None = None
    discount_minor: int | None = None
    vat_minor: int | None = None
    delivery_minor: int | None = None
    total_minor: int | None = None

    @classmethod
    def of(cls, order: pb.Order) -> "Order":
        quoted, lines = order.HasField("amounts"), []
        for line in order.lines:
            price, quantity = line.unit_price_minor if quoted else None, line.quantity
            lines.append(Line(line.sku, quantity, price, price and price * quantity))
        status: Any = order.status
        shown = cls(
            order.id,
            status,
            lines,
            moment(order.placed_at),
            order.email,
            order.address,
            order.coupon or None,
            order.refunded,
        )
        if quoted:
            amounts = order.amounts
            shown.subtotal_minor = amounts.subtotal_minor
            shown.discount_minor = amounts.discount_minor
            shown.vat_minor = amounts.vat_minor
            shown.delivery_minor = amounts.delivery_minor
            shown.total_minor = amounts.total_minor
        if status == "rejected":
            shown.rejection = Rejection(
                f"/problems/{order.rejection.cause}", order.rejection.message
            )
        return shown


@dataclass
class OrderPage:
    items: list[Order]
    next_cursor: str | None

    @classmethod
    def of(cls, page: pb.OrderPage) -> "OrderPage":
        return cls(list(map(Order.of, page.orders)), page.next_cursor or None)


class NewLine(BaseModel):
    sku: fields.Sku
    quantity: fields.Quantity


class NewOrder(Details):
    lines: Annotated[list[NewLine], Field(min_length=1, max_length=fields.MAX_LINES)]
    expected_total_minor: fields.Amount | None = None

    @field_validator("lines")
    @classmethod
    def _one_line_for_each_product(cls, lines: list[NewLine]) -> list[NewLine]:
        if len({line.sku for line in lines}) == len(lines):
            return lines
        units: Counter[str] = Counter()
        for line in lines:
            units[line.sku] += line.quantity
        return [NewLine(sku=sku, quantity=quantity) for sku, quantity in units.items()]


PLACED: dict[str, Any] = {
    "status_code": 201,
    "response_model": Order,
    "response_description": "Paid.",
    "responses": {202: {"model": Order, "description": "Accepted, and still pending."}},
}


def outcome(order: pb.Order) -> Response:
    tracing.annotate("order.id", order.id)
    if order.status == "rejected":
        refusal = Refused(order.rejection.cause, order.rejection.message)
        return problems.of(refusal).response(order_id=order.id)
    response = answer(Order.of(order), 202 if order.status == "pending" else 201)
    response.headers["location"] = f"{V1}/orders/{order.id}"
    return response


def add_routes(app: FastAPI, shop: Shop) -> None:
    @app.post(
        V1 + "/orders", tags=["orders"], openapi_extra={"parameters": [_KEY_HEADER]}, **PLACED
    )
    async def place_order(request: Request, body: NewOrder, session: Customer) -> Response:
        """A rejected order is a problem with its `order_id`: 402, 409 or 422."""
        new = pb.NewOrder(
            customer_id=session.customer_id,
            idempotency_key=required_key(request),
            **body.model_dump(),
        )
        return outcome(await shop.orders.place(new))

    @app.get(V1 + "/orders", response_model=OrderPage, tags=["orders"])
    async def list_orders(session: Customer, cursor: fields.Cursor = "") -> Response:
        return answer(OrderPage.of(await shop.orders.history(session, cursor)))

    @app.get(V1 + "/orders/{order_id}", response_model=Order, tags=["orders"])
    async def get_order(order_id: str, session: Customer) -> Response:
        return answer(Order.of(await shop.orders.get(session, order_id)))

    @app.post(V1 + "/orders/{order_id}/cancel", response_model=Order, tags=["orders"])
    async def cancel_order(order_id: str, session: Customer) -> Response:
        """Only while it is paid and not shipped. `refunded` turns true shortly after."""
        return answer(Order.of(await shop.orders.cancel(session, order_id)))
