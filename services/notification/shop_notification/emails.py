"""Write messages and e-mails. Every amount is the order's own; nothing is priced again here."""

import re
from collections.abc import Mapping

from shop.account.v1.account_pb2 import GetResetTokenResponse
from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.catalog.v1.catalog_pb2 import Product
from shop.order.v1.order_pb2 import Order
from shop_notification.domain import Email, Kind
from shop_notification.wording import Wording, wording_in

_LAKHS = re.compile(r"(?<=\d)(?=(\d\d)*\d{3}$)")


def taka(paisa: int, words: Wording) -> str:
    """Grouped as in Bangladesh: ৳1,23,456.78."""
    return f"৳{_LAKHS.sub(',', str(paisa // 100))}.{paisa % 100:02}".translate(words.digits)


def summarise(kind: Kind, order: Order) -> tuple[str, str]:
    """A subject and a sentence or two: all of an inbox message, and the start of its e-mail."""
    words = wording_in(order.language)
    reason = words.reasons.get(order.rejection.cause, order.rejection.message)
    total = taka(order.amounts.total_minor, words)
    return (
        words.subjects[kind].format(number=order.id[-8:]),
        words.summaries[kind].format(total=total, reason=reason),
    )


def about_order(kind: Kind, order: Order, products: Mapping[str, Product], shop_url: str) -> Email:
    words = wording_in(order.language)
    subject, summary = summarise(kind, order)
    paragraphs = [summary, _lines(order, products, words)]
    if order.HasField("amounts"):
        paragraphs.append(_amounts(order, words))
    if kind in (Kind.PAID, Kind.SHIPPED):
        paragraphs.append(f"{words.deliver_to}:\n{order.address}")
    paragraphs.append(f"{words.see_order}:\n{shop_url}/orders/{order.id}")
    return Email(order.email, subject, "\n\n".join(paragraphs))


def about_reset(asked: PasswordResetRequested, reset: GetResetTokenResponse, url: str) -> Email:
    words = wording_in(asked.language)
    body = words.summaries[Kind.RESET].format(
        minutes=str(reset.minutes_left).translate(words.digits),
        link=f"{url}/reset-password?token={reset.token}",
    )
    return Email(asked.email, words.subjects[Kind.RESET], body)


def _lines(order: Order, products: Mapping[str, Product], words: Wording) -> str:
    written = []
    for line in order.lines:
        name = line.sku
        if product := products.get(line.sku):
            name = (order.language == "bn" and product.name_bn) or product.name
        text = f"{name}: {str(line.quantity).translate(words.digits)}"
        if line.HasField("unit_price_minor"):
            price = line.unit_price_minor
            text += f" × {taka(price, words)} = {taka(price * line.quantity, words)}"
        written.append(text)
    return "\n".join(written)


def _amounts(order: Order, words: Wording) -> str:
    subtotal, discount, vat, delivery, total = words.amounts
    amounts = order.amounts
    written = [f"{subtotal}: {taka(amounts.subtotal_minor, words)}"]
    if amounts.discount_minor:
        written.append(f"{discount} ({order.coupon}): −{taka(amounts.discount_minor, words)}")
    written.append(f"{vat}: {taka(amounts.vat_minor, words)}")
    written.append(f"{delivery}: {taka(amounts.delivery_minor, words)}")
    written.append(f"{total}: {taka(amounts.total_minor, words)}")
    return "\n".join(written)
