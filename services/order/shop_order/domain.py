"""An order and its state machine.

    pending ──▶ paid ──▶ shipped
       │          └────▶ cancelled, then compensated: refunded and restocked
       └──▶ rejected, then compensated: its stock and its coupon are released

An order starts as pending, or as rejected if its product is already known to be sold out.
"""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

from shop_chassis.errors import Conflict


class Status(StrEnum):
    PENDING = "pending"
    PAID = "paid"
    REJECTED = "rejected"
    SHIPPED = "shipped"
    CANCELLED = "cancelled"


TRANSITIONS = {
    Status.PENDING: {Status.PAID, Status.REJECTED},
    Status.PAID: {Status.SHIPPED, Status.CANCELLED},
}
NEEDS_COMPENSATION = {Status.REJECTED, Status.CANCELLED}


def sources(status: Status) -> list[Status]:
    """The statuses that may change to this one. Each UPDATE of a status takes it as its guard."""
    return [source for source, targets in TRANSITIONS.items() if status in targets]


class Progress(IntEnum):
    """The last step that the saga is known to have finished. The next may have happened too."""

    ACCEPTED = 0
    QUOTED = 1
    RESERVED = 2


class Charge(StrEnum):
    """The definite answers about an order's money. Without one, the order stays pending."""

    SUCCEEDED = "succeeded"
    DECLINED = "declined"
    VOIDED = "voided"  # the provider will never charge this order


class Rejection(Exception):
    """A definite reason why an order cannot be paid."""

    def __init__(self, cause: str, message: str, **details: str) -> None:
        super().__init__(message)
        self.cause = cause
        self.details = details  # for a translation of the message


class OutOfStock(Rejection):
    def __init__(self, sku: str) -> None:
        message = f"{sku} is out of stock, or has fewer units than ordered."
        super().__init__("out-of-stock", message, variant="named", sku=sku)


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


class Key(NamedTuple):
    """An idempotency key. Each customer has keys of their own."""

    customer_id: str
    text: str


@dataclass(frozen=True, slots=True)
class Purchase:
    """What a customer asks for."""

    key: Key
    units: dict[str, int]  # by SKU
    email: str
    address: str
    card: str
    coupon: str
    expected_total: int | None
    language: str
    traceparent: str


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
    attempt: int  # the lease's fencing token
    status: Status
    progress: Progress
    age: float  # seconds, by the database's clock
    units: dict[str, int]
    card: str
    coupon: str
    expected_total: int | None
    total: int | None  # set by the quote
    traceparent: str
