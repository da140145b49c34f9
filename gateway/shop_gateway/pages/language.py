"""English and Bengali: messages, errors, money and dates.

`locales/` has two gettext catalogs for a language. `messages.po` translates the gateway's own
English. `refusals.po` translates refusals by their cause, so a service may reword its message.
A refusal with details names a variant, which is the context of a translation that quotes them.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from functools import lru_cache, partial
from typing import NamedTuple

from babel import dates, numbers

from shop_chassis import i18n
from shop_gateway import fields

DHAKA = timezone(timedelta(hours=6), "Asia/Dhaka")  # it has no summer time
# What a translation in refusals.po may quote.
LIMITS = {
    "most_fields": fields.MAX_FIELDS,
    "most_lines": fields.MAX_LINES,
    "most_units": fields.MAX_UNITS,
    "most_kib": fields.BODY_BYTES // 1024,
}


class Currency(NamedTuple):
    code: str
    rate_minor: int  # what one unit costs in paisa


class Message(NamedTuple):
    """An English text that is translated when it is shown, and the numbers for its placeholders."""

    text: str
    numbers: Mapping[str, float] = {}


class Language:
    def __init__(self, code: str, time_format: str) -> None:
        self.code = code
        self.messages = i18n.translations("shop_gateway", code)
        self._refusals = i18n.translations("shop_gateway", code, "refusals")
        self.date = lru_cache(1024)(partial(self._format_time, "d MMMM y"))
        self.datetime = lru_cache(1024)(partial(self._format_time, f"d MMMM y, {time_format}"))

    def translate(self, message: Message) -> str:
        return self._fill(self.messages.gettext(message.text), message.numbers)

    def explain(self, cause: str, english: str, details: Mapping[str, str] = {}) -> str:
        """Why a request failed. A cause with no translation keeps its English message."""
        if cause == "unavailable":  # its message is one of those in retry_advice.py
            return self.messages.gettext(english)
        if (variant := self._refusals.pgettext(details.get("variant", ""), cause)) != cause:
            amounts = {k: self.money(int(v)) for k, v in details.items() if k.endswith("_minor")}
            limit = i18n.localize_digits(details.get("limit", ""), self.code)
            return variant % {**details, **amounts, "limit": limit}
        translated = self._refusals.gettext(cause)
        return english if translated == cause else self._fill(translated, LIMITS)

    def pick(self, english: str, bengali: str) -> str:
        """One of a product's two texts. The Bengali one may be missing."""
        return (self.code == "bn" and bengali) or english

    def currency_name(self, code: str) -> str:
        return numbers.get_currency_name(code, locale=self.code)

    def money(self, paisa: int, currency: Currency | None = None) -> str:
        """As taka, or converted to another currency."""
        if currency is None:
            return i18n.format_money(paisa, "BDT", self.code)
        scaled = Decimal(paisa).scaleb(numbers.get_currency_precision(currency.code))
        return i18n.format_money(round(scaled / currency.rate_minor), currency.code, self.code)

    def number(self, value: float, pattern: str = "#,##,##0") -> str:
        return i18n.format_number(value, self.code, pattern)

    def _fill(self, text: str, values: Mapping[str, float]) -> str:
        return text % {name: i18n.format_number(each, self.code) for name, each in values.items()}

    def _format_time(self, pattern: str, milliseconds: int) -> str:
        when = datetime.fromtimestamp(milliseconds / 1000, DHAKA)
        return i18n.localize_digits(
            dates.format_datetime(when, pattern, locale=self.code), self.code
        )


ENGLISH = Language("en", "h:mm a")
BENGALI = Language("bn", "B h:mm")
LANGUAGES = {each.code: each for each in (ENGLISH, BENGALI)}
