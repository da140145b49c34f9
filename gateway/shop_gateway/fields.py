"""What the shop accepts from outside, and the limits on it. Forms and the JSON API share these.

Each error has a type of its own, by which pages/forms.py finds its translation.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticCustomError, PydanticKnownError

BODY_BYTES = 256 * 1024
MAX_FIELDS = 100  # of a form
MAX_LINES = 100
MAX_UNITS = 1000  # of one product in one order
MAX_STOCK = 1_000_000_000
HIGHEST_PRICE = 10_000_000_00

SKU = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_WORD, _LABEL = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]+", r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_EMAIL = re.compile(rf"{_WORD}(\.{_WORD})*@{_LABEL}(\.{_LABEL})+")
_COUPON = re.compile(r"[A-Za-z0-9_-]{0,32}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _normalized(most: int, *, lines: bool = False, required: bool = True) -> AfterValidator:
    """Trim, and normalize to NFC. Without `lines`, any white space becomes one space."""

    def clean(value: str) -> str:
        value = "\n".join(value.strip().splitlines()) if lines else " ".join(value.split())
        if _CONTROL.search(value):
            raise PydanticCustomError("control_characters", "must not contain control characters")
        if required and not value:
            raise PydanticCustomError("empty", "must not be empty")
        if len(value := unicodedata.normalize("NFC", value)) > most:  # য় becomes two characters
            raise PydanticKnownError("string_too_long", {"max_length": most})
        return value

    return AfterValidator(clean)


def _whole(least: int, most: int) -> BeforeValidator:
    """A JSON number. True and "2" are not numbers, and 2.0 is the same number as 2."""

    def check(value: object) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or not least <= value <= most:
            rule = f"must be a whole number from {least:,} to {most:,}"
            raise PydanticCustomError("whole_number", rule, {"least": least, "most": most})
        return value

    return BeforeValidator(check, Annotated[int, Field(ge=least, le=most)])


def _matching(
    pattern: re.Pattern[str], fold: Callable[[str], str], error_type: str, rule: str
) -> AfterValidator:
    def check(value: str) -> str:
        if not pattern.fullmatch(value := fold(value.strip())):
            raise PydanticCustomError(error_type, rule)
        return value

    return AfterValidator(check)


def _described(pattern: re.Pattern[str]) -> dict[str, Any]:
    """For OpenAPI only. Pydantic's own check would show the customer a regular expression."""
    return {"pattern": f"^{pattern.pattern}$"}


Sku = Annotated[
    str,
    Field(max_length=100, examples=["RICE-MINIKET-5KG"], json_schema_extra=_described(SKU)),
    _matching(
        SKU,
        str,
        "sku",
        "must be 1 to 64 of A-Z, a-z, 0-9 and . _ -, starting with a letter or digit",
    ),
]
Email = Annotated[
    str,
    Field(max_length=254, examples=["rina@example.com"], json_schema_extra={"format": "email"}),
    _matching(_EMAIL, str.lower, "email", "must be an e-mail address, such as rina@example.com"),
]
CouponCode = Annotated[
    str,
    Field(max_length=100, json_schema_extra=_described(_COUPON)),
    _matching(_COUPON, str.upper, "coupon_code", "must be up to 32 of A-Z, 0-9, _ and -"),
]
Cursor = Annotated[
    str,
    Field(max_length=2000, description="The `next_cursor` of the page before."),
    _matching(
        re.compile(r"[\w=-]*", re.ASCII),
        str,
        "cursor",
        "must be the next_cursor of an earlier page",
    ),
]
Name = Annotated[str, Field(min_length=1, max_length=200), _normalized(200)]
OptionalName = Annotated[str, Field(max_length=200), _normalized(200, required=False)]
Address = Annotated[str, Field(min_length=1, max_length=500), _normalized(500, lines=True)]
Prose = Annotated[str, Field(max_length=2000), _normalized(2000, lines=True, required=False)]

Quantity = Annotated[int, _whole(1, MAX_UNITS)]
Stock = Annotated[int, _whole(0, MAX_STOCK)]
Price = Annotated[int, _whole(1, HIGHEST_PRICE)]
Amount = Annotated[int, _whole(0, 2**53)]
Percent = Annotated[int, _whole(0, 100)]
Rating = Annotated[int, _whole(1, 5)]

Password = Annotated[str, Field(min_length=1, max_length=200)]
Card = Literal["tok_ok", "tok_declined", "tok_slow", "tok_lost_reply"]
Language = Literal["en", "bn"]
