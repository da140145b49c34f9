"""English and Bengali: words, digits, money and dates.

A translation is looked up by its English text. Babel takes tens of microseconds for one amount,
and a page has dozens, so amounts and dates are remembered.
"""

import re
import tomllib
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from babel import dates, numbers

DHAKA = timezone(timedelta(hours=6), "Asia/Dhaka")  # it has no summer time
_TRANSLATIONS = Path(__file__).parent / "translations"
_NUMBER = re.compile(r"[\d,.]+")
_TAKA = "৳#,##,##0.00"  # grouped in lakhs and crores


class Currency(NamedTuple):
    code: str
    rate_minor: int  # what one unit costs in paisa


class Language:
    def __init__(self, code: str, digits: str, time_format: str) -> None:
        self.code = code
        self.phrases: dict[str, str] = {}
        for file in (_TRANSLATIONS / code).glob("*.toml"):
            self.phrases |= tomllib.loads(file.read_text("utf-8"))
        self._digits = str.maketrans("0123456789", digits)
        self.money = lru_cache(4096)(self._money)
        self.day = lru_cache(1024)(partial(self._date, pattern="d MMMM y"))
        self.moment = lru_cache(1024)(partial(self._date, pattern=f"d MMMM y, {time_format}"))
        self.number = lru_cache(1024)(self._number)

    def say(self, english: str, **parts: object) -> str:
        text = self.phrases.get(english, english)
        return text.format_map(parts) if parts else text

    def retell(self, message: str) -> str:
        """Translate a finished English message, such as a service's refusal, by its pattern."""
        for english, translated in self.phrases.items():
            if "{" in english and (found := _pattern(english).fullmatch(message)):
                parts = {
                    name: part.translate(self._digits) if _NUMBER.fullmatch(part) else part
                    for name, part in found.groupdict().items()
                }
                return translated.format_map(parts)
        return self.say(message)

    def pick(self, english: str, bengali: str) -> str:
        """One of a product's two texts. The Bengali one may be missing."""
        return (self.code == "bn" and bengali) or english

    def currency_name(self, code: str) -> str:
        return numbers.get_currency_name(code, locale=self.code)

    def _money(self, minor: int, currency: Currency | None = None) -> str:
        """Paisa, as taka or as their worth in another currency."""
        if currency:
            worth = Decimal(minor) / currency.rate_minor
            text = numbers.format_currency(worth, currency.code, "¤#,##0.00", self.code)
        else:
            text = numbers.format_decimal(Decimal(minor) / 100, _TAKA, self.code)
        return text.translate(self._digits)

    def _number(self, value: float, pattern: str = "#,##,##0") -> str:
        return numbers.format_decimal(value, pattern, self.code).translate(self._digits)

    def _date(self, milliseconds: int, pattern: str) -> str:
        when = datetime.fromtimestamp(milliseconds / 1000, DHAKA)
        return dates.format_datetime(when, pattern, locale=self.code).translate(self._digits)


@lru_cache(None)
def _pattern(english: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>\\S+)", re.escape(english)))


ENGLISH = Language("en", "0123456789", "h:mm a")
BENGALI = Language("bn", "০১২৩৪৫৬৭৮৯", "B h:mm")
LANGUAGES = {each.code: each for each in (ENGLISH, BENGALI)}
