"""Where a fault can strike, so that one which never could is refused and not called "in force".

A process learns a step's name only by passing it. So the names are read from a part's source, which
covers a user's own service too.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from shop_chassis.faults import Fault
from shop_chassis.policy import ANY
from shop_lab import policies, project, topology
from shop_lab.contracts import files
from shop_lab.errors import ShopError

# A part has the chassis's steps that begin with this, if its wiring calls that.
_CHASSIS_STEPS = {"outbox": "outbox.", "consume": "inbox.", "change_log": "changes."}


class Source:
    """The code that some commands run: a script, a module, or a whole package."""

    def __init__(self, *commands: Sequence[str]) -> None:
        paths = (path for command in commands for path in _files_of(command))
        self._nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]
        self._calls = [
            (getattr(node.func, "attr", None) or getattr(node.func, "id", ""), node.args)
            for node in self._nodes
            if isinstance(node, ast.Call)
        ]

    def uses(self, method: str) -> bool:
        return any(name == method for name, _ in self._calls)

    def names(self, *methods: str, position: int = 0) -> set[str]:
        """What it passes to these methods. `*` stands for the computed part of an f-string."""
        passed = (args[position : position + 1] for name, args in self._calls if name in methods)
        return {text for arguments in passed for each in arguments for text in self._texts(each)}

    def contracts(self) -> set[str]:
        """The services whose protos it imports."""
        modules = (node.module or "" for node in self._nodes if isinstance(node, ast.ImportFrom))
        return {module.split(".")[1] for module in modules if module.startswith("shop.")}

    def _texts(self, node: ast.expr | None) -> Iterator[str]:
        match node:
            case ast.Constant(value=str(text)):
                yield text
            case ast.IfExp():
                yield from (*self._texts(node.body), *self._texts(node.orelse))
            case ast.JoinedStr():
                yield "".join(next(self._texts(each), "*") for each in node.values)
            case ast.Name(id=name):
                for each in self._nodes:
                    match each:
                        case ast.Assign([ast.Name(assigned)], ast.Constant() | ast.IfExp()):
                            yield from self._texts(each.value) if assigned == name else ()
                        case ast.AsyncFunctionDef() | ast.FunctionDef():
                            yield from self._passed_as(name, each)

    def _passed_as(
        self, name: str, helper: ast.FunctionDef | ast.AsyncFunctionDef
    ) -> Iterator[str]:
        """The literals that callers give for one parameter."""
        parameters = [each.arg for each in helper.args.args if each.arg != "self"]
        for called, arguments in self._calls if name in parameters else ():
            given = dict(zip(parameters, arguments, strict=False)).get(name)
            if called == helper.name and isinstance(given, ast.Constant):
                yield from self._texts(given)


def require_reachable(fault: Fault, part: str, stand_in: Sequence[str] = ()) -> None:
    """`stand_in` is a command that runs in place of the part's own, as in a drill."""
    if not fault.share or fault.until == fault.since:
        raise ShopError("A fault on no share of the requests, or for no time, could never strike.")
    if fault.crash_at:
        if fault.delay or fault.error or fault.drop_reply or fault.caller or fault.share != 1:
            raise ShopError("A crash takes no delay, error, dropped reply, share or caller.")
        _require_crash_point(fault.crash_at, part, stand_in)
    elif fault.caller and fault.caller not in (callers := _callers_of(part)):
        scope = " A fault on redis spares events and heartbeats." if part == "redis" else ""
        raise ShopError(
            f"{part} has no caller {fault.caller!r}.{scope} "
            f"Its callers: {', '.join(callers) or 'none'}."
        )


def unused_hops(document: policies.Document) -> Iterator[str]:
    """Warnings about rules for calls that nobody makes."""
    usual = policies.default()["calls"]
    for caller, callees in document["calls"].items():
        for callee in callees.keys() - usual.get(caller, ()) - {ANY}:
            # Neither the edge nor a query goes by these rules.
            callers = [] if callee in ("gateway", "postgres") else _callers_of(callee)
            if not callers or caller not in (ANY, *callers):
                yield f"calls.{caller}.{callee} changes nothing: no such call follows the policy."


@cache  # a drill checks its faults beforehand, and injecting one must not hold up its load
def steps_of(part: str, stand_in: tuple[str, ...] = ()) -> list[str]:
    """The commits and remote calls at which a part can be made to crash."""
    source = Source(topology.parts()[part].command, stand_in)
    steps = _named_steps(source) | set(_rpcs(source, part))
    steps |= {
        callee + path for callee in source.names("dependency") for path in source.names("post")
    }
    if source.uses("redis"):
        steps.add("redis.pipeline")
    wired = tuple(prefix for call, prefix in _CHASSIS_STEPS.items() if source.uses(call))
    chassis = _named_steps(Source(["python", "-m", "shop_chassis"]))
    return sorted(steps | {step for step in chassis if step.startswith(wired)})


def _require_crash_point(crash_at: str, part: str, stand_in: Sequence[str]) -> None:
    side, _, step = crash_at.partition(":")
    if side not in ("before", "after"):
        raise ShopError("Write before:STEP or after:STEP, such as after:payment.Charge.")
    if not topology.parts()[part].is_python:
        raise ShopError(f"{part} runs none of the shop's steps. Kill it instead.")
    steps = steps_of(part, tuple(stand_in))
    if not any(fnmatchcase(step, each) for each in steps):
        alike = "".join(f" Did you mean {each}?" for each in get_close_matches(step, steps, 1, 0.8))
        raise ShopError(f"{part} has no step {step!r}.{alike} Its steps: {', '.join(steps)}.")


def _named_steps(source: Source) -> set[str]:
    return source.names("write", "transaction", "call") | source.names("passing", position=1)


def _rpcs(source: Source, part: str) -> Iterator[str]:
    called = source.names("single", "plural") | ({"ListChanges"} if source.uses("watch") else set())
    callees = source.contracts() - {part}
    for callee, _, method in (name.split(".") for name in files.methods()):
        if callee in callees and method in called:
            yield f"{callee}.{method}"


@cache
def _callers_of(callee: str) -> list[str]:
    if callee == "gateway":
        return ["edge"]

    def calls(part: topology.Part) -> bool:
        if callee == "postgres":
            return part.has_schema
        source = Source(part.command)
        if callee == "redis":
            return source.uses("redis")
        by_rpc = (step.partition(".")[0] for step in _rpcs(source, part.name))
        return callee in {*by_rpc, *source.names("dependency")}

    running = (part for part in topology.parts().values() if part.is_python and not part.one_shot)
    return [part.name for part in running if part.name != topology.MONOLITH and calls(part)]


def _files_of(command: Sequence[str]) -> Iterable[Path]:
    if (module := topology.module_of(command)) and (spec := find_spec(module)) and spec.origin:
        found = Path(spec.origin)
        return found.parent.rglob("*.py") if spec.submodule_search_locations else [found]
    scripts = (
        project.ROOT / word.removeprefix("/app/") for word in command if word.endswith(".py")
    )
    return [script for script in scripts if script.is_file()]
