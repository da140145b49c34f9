"""What is sent, and when to stop trying. No I/O."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from shop_chassis.errors import Refused

GIVE_UP_AFTER = timedelta(days=1)  # only for an address that the server keeps deferring


class Deferred(Refused):
    """This e-mail must be tried later, as when its mailbox is full. Others can be sent."""


class Kind(StrEnum):
    PAID = "paid"
    REJECTED = "rejected"
    SHIPPED = "shipped"
    REFUNDED = "refunded"
    RESET = "reset"


@dataclass(frozen=True, slots=True)
class QueuedEmail:
    id: str
    kind: Kind
    content: bytes  # a serialized Order or PasswordResetRequested
    created_at: datetime
    traceparent: str

    def backoff(self) -> timedelta | None:
        """The wait after a deferral, or None to give up. Age stands in for a count of tries."""
        age = datetime.now(UTC) - self.created_at
        if age > GIVE_UP_AFTER:
            return None
        return min(max(age / 4, timedelta(seconds=1)), timedelta(minutes=30))


@dataclass(frozen=True, slots=True)
class Email:
    to: str
    subject: str
    body: str
