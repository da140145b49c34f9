"""The values that a drill's file may hold, each checked before anything is started."""

import shlex
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
)

from shop_chassis.policy import Duration
from shop_ops import policies, topology
from shop_ops.errors import ShopError


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    def exactly_one_of(self, *keys: str) -> str:
        given = [key for key in keys if getattr(self, key) is not None]
        if len(given) != 1:
            raise ValueError(f"give exactly one of: {', '.join(keys)}")
        return given[0]


class InvalidValue(ValueError):
    """Raised by a section's validator. `place` is the path from that section to the wrong key."""

    def __init__(self, cause: str, *place: str | int) -> None:
        super().__init__(cause)
        self.place = place


def part_of(name: str) -> str:
    part, _, number = name.rpartition("-")
    return part if number.isdigit() else name


def _among(names: list[str], name: str) -> str:
    if name not in names:
        raise ValueError(f"{name!r} is not one of: {', '.join(names)}")
    return name


def _target(name: str) -> str:
    _among([each.name for each in topology.parts().values() if not each.one_shot], part_of(name))
    return name


def _program(name: str) -> str:
    parts = topology.parts().values()
    return _among([each.name for each in parts if each.is_python and not each.one_shot], name)


def _scalable(name: str) -> str:
    return _among([each.name for each in topology.parts().values() if each.scalable], name)


def _drainable(name: str) -> str:
    _scalable(part_of(name))
    return name


def _beside_drill(name: str, info: ValidationInfo) -> Path:
    return Path((info.context or {})["folder"], name)


def _command(text: object, info: ValidationInfo) -> list[str]:
    match words := shlex.split(str(text)):
        case ["python", script, *arguments] if not script.startswith("-"):
            if not (file := _beside_drill(script, info)).is_file():
                raise ValueError(f"there is no file {file}")
            return ["python", str(file), *arguments]
    if not (module := topology.module_of(words)):
        raise ValueError("write `python -m MODULE` or `python FILE`")
    with suppress(ImportError):  # raised if the module's package is missing too
        if find_spec(module):
            return words
    raise ValueError(f"there is no module {module}")


def _policy(name: str, info: ValidationInfo) -> str:
    file = _beside_drill(name, info)
    name = str(file) if file.is_file() else name
    try:
        policies.named(name)
    except ShopError as error:
        raise ValueError(_reason(error)) from None
    return name


def _changes(changes: dict[str, Any]) -> dict[str, Any]:
    for key, value in changes.items():
        try:
            policies.changed(policies.default(), {key: value})
        except ShopError as error:
            raise InvalidValue(_reason(error).removeprefix(f"{key}: "), key) from None
    return changes


def _reason(error: ShopError) -> str:
    return str(error).split("nothing has changed. ")[-1]


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Target = Annotated[str, AfterValidator(_target)]  # a part, or one instance
Program = Annotated[str, AfterValidator(_program)]  # a part that is written in Python
Scalable = Annotated[str, AfterValidator(_scalable)]  # a part that can have replicas
Drainable = Annotated[str, AfterValidator(_drainable)]  # such a part, or one instance of it
Command = Annotated[list[str], BeforeValidator(_command)]
PolicyName = Annotated[str, AfterValidator(_policy)]
PolicyChanges = Annotated[dict[str, Any], AfterValidator(_changes)]
Offset = Annotated[Duration, Field(le=600)]  # from the start of an arm
Strings = Annotated[list[str], BeforeValidator(_as_list)]  # a list, or one string
