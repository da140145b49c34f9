"""An order's row, as the protobuf message that answers and events carry."""

import orjson
from asyncpg import Record

from shop.order.v1 import order_pb2 as pb

# A cancelled order has been refunded once it has no work left, which is the last column.
COLUMNS = """
    orders.id::text, orders.customer_id::text, orders.status, skus, quantities, unit_prices,
    subtotal, discount, vat, delivery, total, coupon, email, address, language,
    (date_part('epoch', placed_at) * 1000)::bigint, rejection_cause, rejection_message,
    rejection_details, orders.status = 'cancelled' AND due_at IS NULL"""


def order(row: Record) -> pb.Order:
    """For a row that starts with COLUMNS."""
    order_id, customer_id, status, skus, quantities, prices = row[:6]
    subtotal, discount, vat, delivery, total, coupon, email, address, language = row[6:15]
    placed_at, cause, reason, details, refunded = row[15:20]
    message = pb.Order(
        id=order_id,
        customer_id=customer_id,
        status=status,
        coupon=coupon,
        email=email,
        address=address,
        language=language,
        placed_at=placed_at,
        refunded=refunded,
    )
    for sku, quantity, price in zip(skus, quantities, prices or [None] * len(skus), strict=True):
        message.lines.add(sku=sku, quantity=quantity, unit_price_minor=price)
    if total is not None:
        amounts = message.amounts
        amounts.subtotal_minor, amounts.discount_minor = subtotal, discount
        amounts.vat_minor, amounts.delivery_minor, amounts.total_minor = vat, delivery, total
    if cause:
        message.rejection.cause, message.rejection.message = cause, reason
        message.rejection.details.update(orjson.loads(details or "{}"))
    return message
