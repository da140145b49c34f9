"""Reduce a text to the words that search compares. Products and searches both come through here.

A word holds only letters, marks and digits, so no word means anything to SQL, LIKE or tsquery.
"""

import re
import unicodedata

LONGEST_WORD = 40

_ACCENTS = range(0x300, 0x370)  # Bengali vowel signs are marks too, but they spell the word
_SELECTORS = range(0xFE00, 0xFE10)  # marks that choose how an emoji is drawn
_SPELLED_AS = {
    "'": "",
    "\N{RIGHT SINGLE QUOTATION MARK}": "",
    "\N{ZERO WIDTH SPACE}": " ",
    "ৎ": "ত্",  # older keyboards type it as this and a joiner
    # Unicode does not take these apart into a letter and an accent.
    **{"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\N{LATIN SMALL LETTER DOTLESS I}": "i"},
}
_AMOUNT = re.compile(r"(?<!\S)(\d+)(k?g|gm|m?l|[cm]?m|pcs?|w|কেজি|গ্রাম|লিটার|মিলি|টি)(?!\S)")


def _plain(character: str) -> str:
    kind = unicodedata.category(character)
    if character in _SPELLED_AS:
        return _SPELLED_AS[character]
    if kind == "Cf" or ord(character) in _ACCENTS or ord(character) in _SELECTORS:
        return ""  # Cf is what cannot be seen, such as the joiners in Bengali conjuncts
    if kind == "Nd":
        return str(unicodedata.digit(character))
    return character if kind[0] in "LMN" else " "


class _Table(dict[int, str]):
    """For `str.translate`. It is filled as far as Bengali, and works out the rest each time."""

    def __missing__(self, code: int) -> str:
        return _plain(chr(code))


_PLAIN = _Table({code: _plain(chr(code)) for code in range(0xA00)})


def words(text: str) -> list[str]:
    """The words of "Café ৫kg" are cafe, 5 and kg."""
    plain = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
    spaced = _AMOUNT.sub(r"\1 \2", unicodedata.normalize("NFC", plain))
    return [word[:LONGEST_WORD] for word in spaced.split()]
