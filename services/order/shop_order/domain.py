"""An order and the states that it moves through.

pending ──▶ paid ──▶ shipped
   │          └────▶ cancelled, then refunded and restocked
   └──▶ rejected, then whatever it held is given back
"""

import hashlib
from dataclasses import dataclass
from enum import StrEnum

from shop_chassis.errors import Conflict


class Status(StrEnum):
    PENDING = "pending"
    PAID = "paid"
    REJECTED = "rejected"
    SHIPPED = "shipped"
    CANCELLED = "cancelled"


class Charge(StrEnum):
    """The definite answers about an order's money. Without one, the order stays pending."""

    TAKEN = "taken"
    DECLINED = "declined"
    BARRED = "barred"  # voided, so it can never be taken


class Rejection(Exception):
    """A definite reason why an order cannot be paid."""

    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class OutOfStock(Rejection):
    def __init__(self, sku: str) -> None:
        super().__init__("out-of-stock", f"{sku} is out of stock, or has fewer units than ordered.")


class PriceChanged(Rejection):
    def __init__(self) -> None:
        super().__init__("price-changed", "The total is no longer the one that you saw.")


class CardDeclined(Rejection):
    def __init__(self) -> None:
        super().__init__("card-declined", "The card was declined.")


class Expired(Rejection):
    def __init__(self) -> None:
        super().__init__("order-expired", "The order could not be completed in time.")


class OrderNotPaid(Conflict):
    def __init__(self, status: str, wanted: Status) -> None:
        message = f"Only a paid order can be {wanted}, and this one is {status}."
        super().__init__("order-not-paid", message)


class LeaseLost(Exception):
    """Another worker has taken the order over, so this one must write nothing more."""


@dataclass(frozen=True, slots=True)
class Purchase:
    """What a customer asks for."""

    customer_id: str
    key: str
    units: dict[str, int]  # by SKU
    email: str
    address: str
    card: str
    coupon: str
    expected_total: int | None
    language: str
    traceparent: str

    def fingerprint(self) -> bytes:
        lines = sorted(self.units.items())
        asked = (lines, self.email, self.address, self.card, self.coupon, self.expected_total)
        return hashlib.sha256(ascii(asked).encode()).digest()[:16]


@dataclass(frozen=True, slots=True)
class Quote:
    unit_prices: list[int]
    subtotal: int
    discount: int
    vat: int
    delivery: int
    total: int


@dataclass(slots=True)
class Order:
    """An order as the worker that has leased it sees it."""

    id: str
    attempt: int
    status: Status
    age: float  # seconds, by the database's clock
    units: dict[str, int]
    card: str
    coupon: str
    expected_total: int | None
    total: int | None  # None until quoted
    reserved: bool
    traceparent: str
