"""Fencing tokens, for an edit that spans services and so cannot be one transaction.

One service gives each edit a rising number, and every service stores the number of the last edit
beside the value that it wrote. An edit that is repeated or late then changes nothing, and all the
services agree on which of two concurrent edits came last.
"""

from shop_chassis.errors import Conflict


def takes_effect(edit: int, last_edit: int) -> bool:
    """Edit 0 has no number, and always takes effect."""
    return edit == 0 or edit > last_edit


def check_expected(
    edit: int, last_edit: int, *, now: object, expected: object, new: object
) -> None:
    """Compare-and-set: refuse to replace a value that the edit's author has not seen."""
    repeated = edit != 0 and edit == last_edit
    if not (repeated or now == new or (now == expected and takes_effect(edit, last_edit))):
        raise edit_conflict()


def edit_conflict() -> Conflict:
    return Conflict("edit-conflict", "This has been changed since you opened it.")
