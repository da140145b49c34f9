"""Compare an answer with what a consumer reads from it. Whatever else it holds is ignored.

12345      that value
<any>      any value but the default, which is what a field that is not sent reads as
<name>     the same, and later expectations may use it as $name
null       a field that is absent
[a, b]     a list with such items, in this order, among any others
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from google.protobuf.message import Message

Seen = dict[str, Any]


def mismatches(message: Message, reads: dict[str, Any], seen: Seen, at: str = "") -> Iterator[str]:
    for name, expected in reads.items():
        path = f"{at}.{name}".lstrip(".")
        if (field := message.DESCRIPTOR.fields_by_name.get(name)) is None:
            yield f"{path} is no field of {message.DESCRIPTOR.name}"
        elif field.is_repeated:
            yield from _of_list(field, getattr(message, name), expected, seen, path)
        elif field.has_presence and not message.HasField(name):
            if expected is not None:
                yield f"{path} is absent"
        elif expected is None:
            yield f"{path} should be absent"
        else:
            yield from _of_value(field, getattr(message, name), expected, seen, path)


def _of_list(
    field: Any, items: Sequence[Any], expected: list[Any], seen: Seen, path: str
) -> Iterator[str]:
    if items and not expected:
        yield f"{path} should be empty"
    start = 0
    for wanted in expected:
        closest: list[str] | None = None
        for index in range(start, len(items)):
            found = list(_of_value(field, items[index], wanted, seen, f"{path}[{index}]"))
            if closest is None or len(found) < len(closest):
                closest, start = found, index + 1
            if not found:
                break
        if closest is None:
            yield f"{path} is too short, with {len(items)} items"
            return
        yield from closest


def _of_value(field: Any, value: Any, expected: Any, seen: Seen, path: str) -> Iterator[str]:
    if isinstance(value, Message):
        yield from mismatches(value, expected, seen, path)
    elif isinstance(expected, str) and (blank := re.fullmatch(r"<(\w+)>", expected)):
        seen[blank[1]] = value
        if not value:
            yield f"{path} is {value!r}, as if it was not sent"
    else:
        if field.enum_type and value in field.enum_type.values_by_number:
            value = field.enum_type.values_by_number[value].name
        if value != expected:
            yield f"{path} is {value!r}, not {expected!r}"
