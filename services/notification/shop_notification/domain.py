"""What is sent, and when to stop trying. No I/O."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from shop_chassis.errors import Refused

GIVE_UP_AFTER = timedelta(days=1)  # only for an address that the server keeps putting off


class PutOff(Refused):
    """This one e-mail cannot go now, as with a full mailbox. Others can."""


class Kind(StrEnum):
    PAID = "paid"
    REJECTED = "rejected"
    SHIPPED = "shipped"
    REFUNDED = "refunded"
    RESET = "reset"


@dataclass(frozen=True, slots=True)
class Outgoing:
    """An e-mail in the queue."""

    id: str
    kind: Kind
    content: bytes
    created_at: datetime
    traceparent: str

    def next_try_in(self) -> timedelta | None:
        """After it was put off. The wait grows with its age, so no count of tries is kept."""
        age = datetime.now(UTC) - self.created_at
        if age > GIVE_UP_AFTER:
            return None
        return min(max(age / 4, timedelta(seconds=1)), timedelta(minutes=30))


@dataclass(frozen=True, slots=True)
class Letter:
    to: str
    subject: str
    body: str
