"""The tokenizer: normalize a text and split it into words, for products and searches alike.

It folds case, Latin accents, Unicode forms, joiners and digits, and keeps Bengali vowel signs.
A word holds only letters, marks and digits, so no word means anything to SQL, LIKE or tsquery.
"""

import re
import unicodedata

MAX_WORD_LENGTH = 40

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


def _fold(character: str) -> str:
    kind = unicodedata.category(character)
    if character in _SPELLED_AS:
        return _SPELLED_AS[character]
    if kind == "Cf" or ord(character) in _ACCENTS or ord(character) in _SELECTORS:
        return ""  # Cf is what cannot be seen, such as the joiners in Bengali conjuncts
    if kind == "Nd":
        return str(unicodedata.digit(character))
    return character if kind[0] in "LMN" else " "


class _Table(dict[int, str]):
    """For `str.translate`. Code points up to Bengali are precomputed, and the rest not cached."""

    def __missing__(self, code: int) -> str:
        return _fold(chr(code))


_FOLDED = _Table({code: _fold(chr(code)) for code in range(0xA00)})


def words(text: str) -> list[str]:
    """The words of "Café ৫kg" are cafe, 5 and kg."""
    plain = unicodedata.normalize("NFKD", text).casefold().translate(_FOLDED)
    spaced = _AMOUNT.sub(r"\1 \2", unicodedata.normalize("NFC", plain))
    return [word[:MAX_WORD_LENGTH] for word in spaced.split()]
