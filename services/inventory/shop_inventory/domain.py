"""Who gets the stock when there is not enough."""

from collections.abc import Mapping
from dataclasses import dataclass

Units = Mapping[str, int]  # by SKU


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
