"""Accounts and the rules for them. No I/O."""

import unicodedata
from dataclasses import dataclass, field
from datetime import timedelta

from shop_chassis.errors import Invalid

STAFF_EMAIL = "staff@bazarghar.example"
MIN_PASSWORD_LENGTH = 8
MAX_ADDRESSES = 20
RESET_LIFETIME = timedelta(minutes=30)


@dataclass(frozen=True, slots=True)
class Account:
    id: str
    email: str
    name: str
    staff: bool
    password_set_at: int = field(compare=False)  # Unix milliseconds


@dataclass(frozen=True, slots=True)
class RateLimit:
    """Allows `burst` attempts at once, and then one for each `every` that passes."""

    action: str
    burst: int
    every: timedelta
    cause: str
    message: str


WRONG_PASSWORDS = RateLimit(
    "sign-in",
    burst=10,
    every=timedelta(seconds=6),
    cause="too-many-attempts",
    message="Too many wrong passwords. Try again in a few seconds.",
)
RESET_REQUESTS = RateLimit(
    "reset",
    burst=3,
    every=timedelta(minutes=5),
    cause="too-many-resets",
    message="Too many resets. Use a link that was sent, or ask again in five minutes.",
)


def canonical_email(typed: str) -> str:
    return typed.strip().lower()


def canonical_password(typed: str) -> str:
    """Keyboards encode the same letter in different ways, as with the Bengali য়."""
    return unicodedata.normalize("NFKC", typed)


def require_strong(password: str) -> None:
    if len(canonical_password(password)) < MIN_PASSWORD_LENGTH:
        raise Invalid(
            "password-too-short", f"A password needs at least {MIN_PASSWORD_LENGTH} characters."
        )
