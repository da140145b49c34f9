"""Translations and locale-aware numbers, through gettext and Babel.

A package keeps its catalogs in `locales/LANGUAGE/LC_MESSAGES/DOMAIN.po`. They are compiled in
memory on first use, so there is no build step. A message with no translation stays in English.
"""

from decimal import Decimal
from functools import cache, lru_cache
from gettext import GNUTranslations, NullTranslations
from importlib.resources import files
from io import BytesIO

from babel import numbers
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

# Babel writes Latin digits in every locale.
_DIGITS = {"bn": str.maketrans("0123456789", "০১২৩৪৫৬৭৮৯")}
# Taka are written with their sign first and grouped in lakhs and crores, in English too.
_MONEY_PATTERNS = {"BDT": "৳#,##,##0.00"}


def N_(message: str) -> str:
    """Mark a message for extraction, where it is translated later."""
    return message


@cache
def translations(package: str, language: str, domain: str = "messages") -> NullTranslations:
    source = files(package) / "locales" / language / "LC_MESSAGES" / f"{domain}.po"
    if not source.is_file():
        return NullTranslations()
    compiled = BytesIO()
    with source.open("rb") as file:
        write_mo(compiled, read_po(file, abort_invalid=True))
    compiled.seek(0)
    return GNUTranslations(compiled)


def localize_digits(text: str, language: str) -> str:
    return text.translate(_DIGITS.get(language, {}))


@lru_cache(1024)
def format_number(value: float, language: str, pattern: str | None = None) -> str:
    return localize_digits(numbers.format_decimal(value, pattern, language), language)


@lru_cache(8192)  # Babel takes 20 µs for an amount, and a page has dozens
def format_money(minor: int, currency: str, language: str) -> str:
    """`minor` counts the currency's smallest unit, such as paisa or cents."""
    amount = Decimal(minor).scaleb(-numbers.get_currency_precision(currency))
    pattern = _MONEY_PATTERNS.get(currency, "¤#,##0.00")
    return localize_digits(numbers.format_currency(amount, currency, pattern, language), language)
