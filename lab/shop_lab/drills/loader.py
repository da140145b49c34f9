"""Find a drill and read it. A mistake is reported with its file, line and cause."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from shop_chassis.documents import require_unique_keys
from shop_lab.drills.fields import InvalidValue
from shop_lab.drills.measures import Measure
from shop_lab.drills.schema import Drill, Load, Setup
from shop_lab.drills.steps import Step
from shop_ops.errors import ShopError

BUILT_IN = Path(__file__).with_name("builtin")
MAX_BYTES, MAX_VALUES = 100_000, 5000

Place = tuple[str | int, ...]

_KEYS = {
    field.alias or name
    for section in (Drill, Setup, Load, Step, Measure)
    for name, field in section.model_fields.items()
}


def built_in() -> dict[str, Path]:
    """The number in a file's name only orders the list."""
    return {file.stem.partition("-")[2]: file for file in sorted(BUILT_IN.glob("*.yaml"))}


def find(name: str) -> tuple[str, Drill]:
    if name in built_in():
        return name, read(built_in()[name])
    if not Path(name).is_file():
        raise ShopError(f"{name} is no file, and not one of: {', '.join(built_in())}.")
    return Path(name).stem, read(Path(name))


def read(file: Path) -> Drill:
    lines: dict[Place, int] = {(): 1}
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ShopError(f"{file}: a drill is at most {MAX_BYTES:,} bytes.")
        loader = yaml.SafeLoader(file.read_bytes())
        document = _construct(loader, loader.get_single_node(), (), lines)
        return Drill.model_validate(document, context={"folder": file.parent.absolute()})
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ShopError(f"{file}:{line}: {error.problem}") from None
    except ValidationError as error:
        mistakes = [(*_locate(each, lines), _cause(each)) for each in error.errors()]
        # A misspelt key is also a missing one, and reporting the misspelling helps more.
        line, place, cause = min(mistakes, key=lambda each: (each[2] == "it is missing", each[0]))
        raise ShopError(f"{file}:{line}: {place}: {cause}") from None
    except (OSError, ValueError, yaml.YAMLError, RecursionError) as error:
        raise ShopError(f"{file}: it cannot be read: {error}") from None


def _construct(loader: Any, node: yaml.Node | None, place: Place, lines: dict[Place, int]) -> Any:
    """Like `safe_load`, but it notes lines, and a key stays as written: `off` is not False."""
    if len(lines) > MAX_VALUES:
        raise yaml.YAMLError(f"it has over {MAX_VALUES:,} values")
    if isinstance(node, yaml.SequenceNode):
        lines |= {(*place, n): item.start_mark.line + 1 for n, item in enumerate(node.value)}
        return [_construct(loader, item, (*place, n), lines) for n, item in enumerate(node.value)]
    if not isinstance(node, yaml.MappingNode):
        return node and loader.construct_object(node)
    require_unique_keys(node)
    mapping = {}
    for key, value in node.value:
        name = str(key.value)
        lines[*place, name] = key.start_mark.line + 1
        mapping[name] = _construct(loader, value, (*place, name), lines)
    return mapping


def _locate(error: ErrorDetails, lines: dict[Place, int]) -> tuple[int, str]:
    raised = error.get("ctx", {}).get("error")
    below = raised.place if isinstance(raised, InvalidValue) else ()
    place = tuple(each for each in (*error["loc"], *below) if each != "[key]")
    line = next(lines[place[:n]] for n in range(len(place), -1, -1) if place[:n] in lines)
    return line, ".".join(each for each in place if isinstance(each, str)) or "the drill"


def _cause(error: ErrorDetails) -> str:
    match error["type"]:
        case "missing":
            return "it is missing"
        case "extra_forbidden":
            key = str(error["loc"][-1])
            alike = get_close_matches(key, _KEYS - {key}, 1) if key not in _KEYS else []
            return "no such key here" + "".join(f"; did you mean `{each}`?" for each in alike)
        case "model_type" | "dict_type":
            return "expected `key: value` pairs"
    return error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
