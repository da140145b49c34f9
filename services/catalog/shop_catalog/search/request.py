"""A validated search, and its cursor for keyset pagination."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, Self

from shop_catalog.words import words
from shop_chassis.errors import Invalid

PAGE = 24
MAX_PAGE = 100
MAX_SEARCH_LENGTH = 500  # characters
MAX_WORDS = 12  # the rest are ignored
MAX_BIGINT = 2**63 - 1


class Sort(Enum):
    """A column of `listings`, and whether it descends. The id breaks ties."""

    BEST = "name_length", False  # among equally good matches, the shortest name
    OLDEST = "id", False
    NEWEST = "id", True
    NAME = "name_key", False
    CHEAPEST = "price_minor", False
    DEAREST = "price_minor", True

    def __init__(self, column: str, descending: bool) -> None:
        self.column = column
        self.descending = descending
        self.by_price = column == "price_minor"


class Position(NamedTuple):
    """The last product of a page: its tier, its value in the sorted column, and its id."""

    tier: int
    key: int | str
    id: int

    def cursor(self, sort: Sort) -> str:
        text = json.dumps([sort.name, *self], ensure_ascii=False, separators=(",", ":"))
        return urlsafe_b64encode(text.encode()).decode().rstrip("=")

    @classmethod
    def parse(cls, cursor: str, sort: Sort) -> Self:
        try:
            _, tier, key, id_ = json.loads(urlsafe_b64decode(cursor[:1000] + "=="))
            position = cls(int(tier), str(key) if sort is Sort.NAME else int(key), int(id_))
            in_range = all(
                "\0" not in v if isinstance(v, str) else 0 <= v <= MAX_BIGINT for v in position
            )
            if in_range and position.cursor(sort) == cursor:
                return position
        except (ValueError, TypeError, OverflowError):
            pass
        raise Invalid("bad-cursor", "The cursor is not the next_cursor of an earlier page.")


@dataclass(frozen=True, slots=True)
class Search:
    words: list[str] | None  # None lists everything. A text such as "%" has no words, and no match.
    category: str
    prices: tuple[int, int] | None  # lowest and highest, both included
    sort: Sort
    after: Position | None
    size: int

    @classmethod
    def parse(
        cls,
        text: str,
        category: str,
        lowest: int | None,
        highest: int | None,
        sort: Sort | None,
        cursor: str,
        size: int,
    ) -> Self:
        if max(len(text), len(category)) > MAX_SEARCH_LENGTH:
            raise Invalid(
                "search-too-long", f"A search has at most {MAX_SEARCH_LENGTH} characters."
            )
        if not 0 <= size <= MAX_PAGE:
            raise Invalid("bad-page-size", f"A page holds 1 to {MAX_PAGE} products.")
        asked = words(text)[:MAX_WORDS] if text.strip() else None
        sort = sort or (Sort.OLDEST if asked is None else Sort.BEST)
        prices = None
        if lowest is not None or highest is not None:
            prices = max(lowest or 1, 1), MAX_BIGINT if highest is None else highest
        after = Position.parse(cursor, sort) if cursor else None
        return cls(asked, category.strip(), prices, sort, after, size or PAGE)
