"""The text of inbox messages and e-mails, translated by the gettext catalogs in `locales/`.

Every amount is the order's own. Nothing is priced again here.
"""

from collections.abc import Mapping

from shop.account.v1.account_pb2 import GetResetTokenResponse
from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.catalog.v1.catalog_pb2 import Product
from shop.order.v1.order_pb2 import Order
from shop_chassis import i18n
from shop_chassis.i18n import N_
from shop_notification.domain import Email, Kind

_SUBJECTS = {
    Kind.PAID: N_("Order %(number)s is confirmed"),
    Kind.REJECTED: N_("Order %(number)s did not go through"),
    Kind.SHIPPED: N_("Order %(number)s is on its way"),
    Kind.REFUNDED: N_("Order %(number)s is refunded"),
}
_SUMMARIES = {
    Kind.PAID: N_("Thank you. We have received your payment of %(total)s."),
    Kind.REJECTED: N_("%(reason)s You have not been charged."),
    Kind.SHIPPED: N_("Your order has left our store."),
    Kind.REFUNDED: N_("Your order is cancelled, and %(total)s has gone back to your card."),
}


class _Locale:
    def __init__(self, language: str) -> None:
        self.language = "bn" if language == "bn" else "en"
        messages = i18n.translations("shop_notification", self.language)
        self.gettext, self.ngettext = messages.gettext, messages.ngettext

    def money(self, paisa: int) -> str:
        return i18n.format_money(paisa, "BDT", self.language)

    def number(self, value: int) -> str:
        return i18n.format_number(value, self.language)

    def refusal(self, cause: str, english: str) -> str:
        """Translated by its cause, so that the service that refused is free to reword it."""
        refusals = i18n.translations("shop_notification", self.language, "refusals")
        translated = refusals.gettext(cause)
        return translated if cause and translated != cause else english


def summarise(kind: Kind, order: Order) -> tuple[str, str]:
    """A subject and a sentence or two: all of an inbox message, and the start of its e-mail."""
    locale = _Locale(order.language)
    values = {
        "number": order.id[-8:],
        "total": locale.money(order.amounts.total_minor),
        "reason": locale.refusal(order.rejection.cause, order.rejection.message),
    }
    return locale.gettext(_SUBJECTS[kind]) % values, locale.gettext(_SUMMARIES[kind]) % values


def about_order(kind: Kind, order: Order, products: Mapping[str, Product], shop_url: str) -> Email:
    locale = _Locale(order.language)
    subject, summary = summarise(kind, order)
    paragraphs = [summary, _lines(order, products, locale)]
    if order.HasField("amounts"):
        paragraphs.append(_amounts(order, locale))
    if kind in (Kind.PAID, Kind.SHIPPED):
        paragraphs.append(locale.gettext("Deliver to") + f":\n{order.address}")
    paragraphs.append(locale.gettext("See your order") + f":\n{shop_url}/orders/{order.id}")
    return Email(order.email, subject, "\n\n".join(paragraphs))


def about_reset(event: PasswordResetRequested, reset: GetResetTokenResponse, url: str) -> Email:
    locale = _Locale(event.language)
    instruction = locale.ngettext(
        "To choose a new password, open this link within %(minutes)s minute. It works once.",
        "To choose a new password, open this link within %(minutes)s minutes. It works once.",
        reset.minutes_left,
    )
    paragraphs = [
        instruction % {"minutes": locale.number(reset.minutes_left)},
        f"{url}/reset-password?token={reset.token}",
        locale.gettext("If you did not ask for this, ignore it. Your password stays as it is."),
    ]
    subject = locale.gettext("Reset your Bazarghar password")
    return Email(event.email, subject, "\n\n".join(paragraphs))


def _lines(order: Order, products: Mapping[str, Product], locale: _Locale) -> str:
    written = []
    for line in order.lines:
        name = line.sku
        if product := products.get(line.sku):
            name = (locale.language == "bn" and product.name_bn) or product.name
        text = f"{name}: {locale.number(line.quantity)}"
        if line.HasField("unit_price_minor"):
            price = line.unit_price_minor
            text += f" × {locale.money(price)} = {locale.money(price * line.quantity)}"
        written.append(text)
    return "\n".join(written)


def _amounts(order: Order, locale: _Locale) -> str:
    _, money, amounts = locale.gettext, locale.money, order.amounts
    rows = {_("Subtotal"): money(amounts.subtotal_minor)}
    if amounts.discount_minor:
        rows[_("Discount") + f" ({order.coupon})"] = f"−{money(amounts.discount_minor)}"
    rows[_("VAT")] = money(amounts.vat_minor)
    rows[_("Delivery")] = money(amounts.delivery_minor)
    rows[_("Total")] = money(amounts.total_minor)
    return "\n".join(f"{label}: {amount}" for label, amount in rows.items())
