"""Who gets the stock when there is not enough, and what staff's changes do to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from shop_chassis.idempotency.fencing import edit_conflict, takes_effect

MOST_UNITS = 1_000_000_000  # leaves room in an integer for what orders give back

Units = Mapping[str, int]  # by SKU


class Level(NamedTuple):
    available: int = 0
    last_edit: int = 0


@dataclass(frozen=True, slots=True)
class StockChange:
    available: int
    only_if_new: bool = False
    expected: Level | None = None  # what its author saw

    def applied_to(self, now: Level, edit: int) -> Level:
        if self.expected and now.last_edit not in (self.expected.last_edit, edit):
            raise edit_conflict()
        if not takes_effect(edit, now.last_edit):
            return now
        # Someone who saw 5 and typed 7 has added 2. A unit that sold meanwhile stays sold.
        sold = self.expected.available - now.available if self.expected else 0
        return Level(min(max(self.available - sold, 0), MOST_UNITS), max(edit, now.last_edit))


@dataclass(frozen=True, slots=True)
class Verdict:
    held: bool
    short_sku: str = ""
    sold_out: bool = False


HELD = Verdict(held=True)


def allot(wanted: Units, available: dict[str, int]) -> Verdict:
    """Take all of an order's units out of `available`, or none of them."""
    for sku, units in wanted.items():
        if available.get(sku, 0) < units:
            return Verdict(held=False, short_sku=sku, sold_out=not available.get(sku))
    for sku, units in wanted.items():
        available[sku] -= units
    return HELD
