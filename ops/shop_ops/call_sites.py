"""Which calls each part makes, read from its source.

A process learns the name of a call only by making it. Reading the source finds them all beforehand,
in a user's own service too.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from shop_chassis.policy import ANY
from shop_ops import policies, project, topology
from shop_ops.contracts import files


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


def unused_hops(document: policies.Document) -> Iterator[str]:
    """Warnings about rules for calls that nobody makes."""
    usual = policies.default()["calls"]
    for caller, callees in document["calls"].items():
        for callee in callees.keys() - usual.get(caller, ()) - {ANY}:
            # Neither the edge nor a query goes by these rules.
            callers = [] if callee in ("gateway", "postgres") else callers_of(callee)
            if not callers or caller not in (ANY, *callers):
                yield f"calls.{caller}.{callee} changes nothing: no such call follows the policy."


def rpcs(source: Source, part: str) -> Iterator[str]:
    called = source.names("single", "plural")
    if source.uses("invalidation_feed"):
        called.add("ListChanges")
    callees = source.contracts() - {part}
    for callee, _, method in (name.split(".") for name in files.methods()):
        if callee in callees and method in called:
            yield f"{callee}.{method}"


@cache
def callers_of(callee: str) -> list[str]:
    if callee == "gateway":
        return ["edge"]

    def calls(part: topology.Part) -> bool:
        if callee == "postgres":
            return part.has_schema
        source = _source_of(part.name)
        if callee == "redis":
            return source.uses("redis")
        by_rpc = (step.partition(".")[0] for step in rpcs(source, part.name))
        return callee in {*by_rpc, *source.names("dependency")}

    running = (part for part in topology.parts().values() if part.is_python and not part.one_shot)
    return [part.name for part in running if part.name != topology.MONOLITH and calls(part)]


@cache
def _source_of(part: str) -> Source:
    return Source(topology.parts()[part].command)


def _files_of(command: Sequence[str]) -> Iterable[Path]:
    if (module := topology.module_of(command)) and (spec := find_spec(module)) and spec.origin:
        found = Path(spec.origin)
        return found.parent.rglob("*.py") if spec.submodule_search_locations else [found]
    scripts = (
        project.ROOT / word.removeprefix("/app/") for word in command if word.endswith(".py")
    )
    return [script for script in scripts if script.is_file()]
