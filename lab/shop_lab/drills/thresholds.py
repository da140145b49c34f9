"""A threshold, written in words: `at least 50%`, `at most 400ms`, `at most 20% of off`."""

import operator
import re
from dataclasses import dataclass

_RELATIONS = {"at least": operator.ge, "at most": operator.le, "exactly": operator.eq}
_FORM = re.compile(rf"({'|'.join(_RELATIONS)}) (\d+(?:\.\d+)?) ?(% of off|%|ms|s|)")
RELATIVE = "% of off"
_MILLISECONDS = {"ms": 1, "s": 1000}


@dataclass(frozen=True)
class Threshold:
    text: str
    relation: str
    amount: float
    unit: str

    @classmethod
    def parse(cls, text: object) -> "Threshold":
        if not (match := _FORM.fullmatch(str(text))):
            raise ValueError(
                f"{text!r} is no threshold; write one like `at least 50%`, `at most 400ms`, "
                "`exactly 0` or `at most 20% of off`"
            )
        return cls(match[0], match[1], float(match[2]), match[3])

    def suits(self, unit: str) -> bool:
        if unit in _MILLISECONDS:
            return self.unit in (*_MILLISECONDS, RELATIVE)
        return self.unit in ("%" if unit == "%" else "", RELATIVE)

    def holds(self, value: float | None, unit: str, off: float | None) -> bool:
        """A value that could not be measured meets no threshold."""
        if value is None or (self.unit == RELATIVE and off is None):
            return False
        if self.unit == RELATIVE:
            limit = (off or 0) * self.amount / 100
        else:
            limit = self.amount * _MILLISECONDS.get(self.unit, 1) / _MILLISECONDS.get(unit, 1)
        return bool(_RELATIONS[self.relation](value, limit))
