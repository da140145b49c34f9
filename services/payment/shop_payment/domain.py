from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    SUCCEEDED = "succeeded"
    DECLINED = "declined"
    VOIDED = "voided"
    REFUNDED = "refunded"


class Undecided(StrEnum):
    """Answers that are never stored. Money may have moved, so the caller must ask again."""

    PROCESSING = "processing"
    UNKNOWN = "unknown"


Answer = Status | Undecided


@dataclass(frozen=True, slots=True)
class Payment:
    order_id: str
    amount_minor: int
    status: Status
