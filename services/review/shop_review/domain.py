"""What a review may say, and where a page of reviews starts."""

import re
from dataclasses import dataclass

from shop_chassis.errors import Invalid

MAX_TEXT_LENGTH = 2000
_FIRST_PAGE = 2**63 - 1


@dataclass(frozen=True, slots=True)
class Draft:
    sku: str
    customer_id: str
    author: str
    rating: int
    text: str

    def check(self) -> None:
        if not 1 <= self.rating <= 5:
            raise Invalid("bad-rating", "A rating is from 1 to 5.")
        if len(self.text) > MAX_TEXT_LENGTH:
            raise Invalid("bad-review", f"A review has at most {MAX_TEXT_LENGTH:,} characters.")


def position_of(cursor: str) -> int:
    """Keyset pagination: a page holds the reviews below this position."""
    if not re.fullmatch(r"[0-9]{0,18}", cursor):
        raise Invalid("bad-cursor", "The cursor is not the next_cursor of an earlier page.")
    return int(cursor) if cursor else _FIRST_PAGE
