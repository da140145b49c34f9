"""An order's row, as the contract shows it in answers and events."""

from asyncpg import Record

from shop.order.v1 import order_pb2 as pb

SHOWN = """
    orders.id::text, orders.customer_id::text, orders.status, skus, quantities, unit_prices,
    subtotal, discount, vat, delivery, total, coupon, email, address, language,
    (date_part('epoch', placed_at) * 1000)::bigint, rejection_cause, rejection_message,
    orders.status = 'cancelled' AND due_at IS NULL"""


def show(row: Record) -> pb.Order:
    """For a row that starts with the columns of SHOWN."""
    order_id, customer_id, status, skus, quantities, prices = row[:6]
    subtotal, discount, vat, delivery, total, coupon, email, address, language = row[6:15]
    placed_at, cause, message, refunded = row[15:19]
    order = pb.Order(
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
        order.lines.add(sku=sku, quantity=quantity, unit_price_minor=price)
    if total is not None:
        amounts = order.amounts
        amounts.subtotal_minor, amounts.discount_minor = subtotal, discount
        amounts.vat_minor, amounts.delivery_minor, amounts.total_minor = vat, delivery, total
    if cause:
        order.rejection.cause, order.rejection.message = cause, message
    return order
