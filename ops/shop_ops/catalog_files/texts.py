"""Keeps text as it is on its way through a spreadsheet.

A spreadsheet runs a cell that starts like a formula, and rewrites one that looks like a number or
a date: 007 becomes 7. So export puts an apostrophe before such a text, and import takes it off.
"""

import re

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_AT_RISK = re.compile(
    rf"""[=+\-@＝＋－＠]
    | (?: [$(.]?\d[\d\s.,:/%)-]* (?:e[-+]?\d+|[ap]m)?
        | (?:\d+[ /-]?)? {_MONTH} [ /-]?\d[\d ,/-]* | \d+[ /-]?{_MONTH}
        | true | false
      )\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_SAVE_AS = "save the original as CSV UTF-8"
_DAMAGE = {
    re.compile("\ufffd"): f"is not UTF-8: {_SAVE_AS}",
    re.compile(r"(?<![^\s'])\?\?"): f"has question marks in place of letters: {_SAVE_AS}",
    re.compile("à[¦§]|â€|Ã[\xa0-\xbf]"): "was garbled by a program that did not open it as UTF-8",
    re.compile(r"\A#(?:N/A|NAME\?|(?:REF|VALUE|NUM|NULL|DIV/0)!)\Z"): "is a spreadsheet's error",
}


def to_cell(text: str) -> str:
    return f"'{text}" if _needs_apostrophe(text) else text


def from_cell(cell: str) -> str:
    if cell.startswith("'") and _needs_apostrophe(cell):
        return cell[1:]
    if damage := _damage(cell):
        raise ValueError(damage)
    if quoted := re.fullmatch(r'="([^"]*)"', cell):  # how other programs keep text as text
        return quoted[1]
    return cell


def _needs_apostrophe(text: str) -> bool:
    """Also true of a text that only looks damaged, so that import takes back all that it gave."""
    bare = text.lstrip("'")
    return bool(_AT_RISK.match(bare) or _damage(bare))


def _damage(text: str) -> str | None:
    return next((cause for sign, cause in _DAMAGE.items() if sign.search(text)), None)
