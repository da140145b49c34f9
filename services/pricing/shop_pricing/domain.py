"""What a basket costs. Money is whole paisa, and each amount is rounded once, half up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from shop_chassis.errors import Invalid
from shop_chassis.i18n import format_money
from shop_chassis.idempotency.fencing import edit_conflict

CURRENCY = "BDT"
VAT_PERCENT = 10
DELIVERY = 60_00
FREE_DELIVERY_FROM = 2_000_00  # after the discount, before VAT
MAX_PRICE = 10_000_000_00
COUPON_TERMS = "percent_off", "amount_off_minor", "min_subtotal_minor", "max_uses", "active"


class Unquotable(Invalid):
    """The basket names an unknown product, or a coupon that cannot be used."""


@dataclass(frozen=True, slots=True)
class Coupon:
    code: str
    percent_off: int
    amount_off_minor: int
    min_subtotal_minor: int
    max_uses: int | None
    active: bool
    uses: int = 0

    def check(self) -> None:
        if (self.percent_off > 0) == (self.amount_off_minor > 0):
            raise Invalid("bad-coupon", "A coupon takes off either a percentage or an amount.")
        numbers = self.percent_off, self.amount_off_minor, self.min_subtotal_minor, self.max_uses
        if self.percent_off > 100 or min(number or 0 for number in numbers) < 0:
            raise Invalid("bad-coupon", "A coupon takes off 1 to 100%, and has no negative number.")

    def merged(self, seen: "Coupon", wanted: "Coupon") -> "Coupon":
        """A three-way merge: take the terms in which `wanted` differs from `seen`."""
        changed = {}
        for term in COUPON_TERMS:
            now, expected, new = (getattr(each, term) for each in (self, seen, wanted))
            if new != expected:
                if now not in (expected, new):
                    raise edit_conflict()
                changed[term] = new
        return replace(self, **changed)

    def discount(self, subtotal: int) -> int:
        if not self.active:
            raise self._not_usable("ended", "has ended")
        if self.max_uses is not None and self.uses >= self.max_uses:
            raise self._not_usable("used-up", "is used up")
        if subtotal < self.min_subtotal_minor:
            minimum = format_money(self.min_subtotal_minor, CURRENCY, "en")
            raise self._not_usable("below-minimum", f"needs goods worth {minimum} or more")
        return min(subtotal, self.amount_off_minor + percent(subtotal, self.percent_off))

    def _not_usable(self, variant: str, reason: str) -> Unquotable:
        details = {"code": self.code, "minimum_minor": str(self.min_subtotal_minor)}
        message = f"The coupon {self.code} {reason}."
        return Unquotable("coupon-not-usable", message, variant=variant, **details)


@dataclass(frozen=True, slots=True)
class Basket:
    lines: Sequence[tuple[str, int]]  # SKU and quantity
    coupon: str = ""


@dataclass(frozen=True, slots=True)
class Quote:
    unit_prices: list[int]
    subtotal: int
    discount: int
    vat: int
    delivery: int

    @property
    def total(self) -> int:
        return self.subtotal - self.discount + self.vat + self.delivery


def percent(amount: int, rate: int) -> int:
    return (amount * rate + 50) // 100


def quote(basket: Basket, prices: Mapping[str, int], coupon: Coupon | None) -> Quote:
    """`coupon` is the one that the basket names, if it exists."""
    for sku, _ in basket.lines:
        if sku not in prices:
            raise Unquotable(
                "unknown-product", f"There is no product {sku}.", variant="named", sku=sku
            )
    if basket.coupon and coupon is None:
        message = f"There is no coupon {basket.coupon}."
        raise Unquotable("unknown-coupon", message, variant="named", code=basket.coupon)
    subtotal = sum(prices[sku] * quantity for sku, quantity in basket.lines)
    discount = coupon.discount(subtotal) if coupon else 0
    net = subtotal - discount
    delivery = 0 if net >= FREE_DELIVERY_FROM else DELIVERY
    unit_prices = [prices[sku] for sku, _ in basket.lines]
    return Quote(unit_prices, subtotal, discount, percent(net, VAT_PERCENT), delivery)
