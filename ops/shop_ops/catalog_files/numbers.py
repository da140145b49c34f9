"""Prices and counts as people write them: 1,25,000.50, 1.250,50, ৳ ১২০, Tk 120/-.

A number that could be read in two ways is refused, and never guessed at.
"""

import re
from decimal import Decimal

_TAKA = r"(?:৳|tk\.?|taka|bdt|টাকা)"
_PRICE = re.compile(rf"{_TAKA}? *(.*?) *(?:/[-=])? *{_TAKA}?", re.IGNORECASE | re.DOTALL)
_SCIENTIFIC = re.compile(r"[\d.,]+[eE][-+]?\d+")
_LONGEST = 40
_FLOAT_NOISE = Decimal("1e-6")  # a formula's 55.55 may be saved as 55.550000000000004


def _written_with(point: str, between_groups: str) -> re.Pattern[str]:
    """Digits go in threes, or in lakhs and crores."""
    gap = f"[{between_groups} '’]"
    grouped = rf"(?![0০])(?:\d{{1,3}}(?:{gap}\d{{3}})+|\d\d?(?:{gap}\d\d)+{gap}\d{{3}})"
    return re.compile(rf"([-+]?(?:{grouped}|\d+|(?=.\d)))(?:[{point}](\d*))?")


_NOTATIONS = {".": _written_with(".", ","), ",": _written_with(",", ".")}


class Numbers:
    """Reads the numbers of one file, in which a comma must always mean the same."""

    def __init__(self, delimiter: str) -> None:
        # Spreadsheets separate cells with semicolons where the comma is the decimal mark.
        self._comma_may_be_decimal = delimiter == ";"
        self._first_with_comma: dict[str, str] = {}  # by its decimal mark

    def paisa(self, cell: str) -> int:
        amount = _PRICE.fullmatch(_plain(cell))
        assert amount, "every part of the pattern is optional"
        taka = self._read(amount[1], "a price in taka, such as 1250.50")
        return _whole(taka * 100, "has more than two decimals")

    def count(self, cell: str) -> int:
        return _whole(self._read(_plain(cell), "a number"), "is not a whole number")

    def _read(self, text: str, expected: str) -> Decimal:
        readings = {
            mark: Decimal(re.sub(r"[^-\d]", "", found[1]) + "." + (found[2] or "0"))
            for mark, notation in _NOTATIONS.items()
            if (found := notation.fullmatch(text))
        }
        if _SCIENTIFIC.fullmatch(text):
            raise ValueError("may have lost digits: format the column as plain numbers")
        if not readings:
            raise ValueError(f"is not {expected}")
        if len(set(readings.values())) > 1 and ("." in text or self._comma_may_be_decimal):
            small, large = (f"{each.normalize():f}" for each in sorted(readings.values()))
            raise ValueError(f"could mean {large} or {small}: write it with no thousands mark")
        mark, number = next(iter(readings.items()))
        if "," in text:
            if other := self._first_with_comma.get("," if mark == "." else "."):
                raise ValueError(f"uses the comma differently from {other!r} above")
            self._first_with_comma.setdefault(mark, text)
        return number


def _plain(cell: str) -> str:
    if len(cell) > _LONGEST:
        raise ValueError("is too long for a number")
    return " ".join(cell.split())  # `\d` and `Decimal` take Bengali digits as they are


def _whole(number: Decimal, otherwise: str) -> int:
    if abs(number - round(number)) > _FLOAT_NOISE:
        raise ValueError(otherwise)
    return round(number)
