"""Read, change and check policy documents. Every file and change is laid over another policy."""

import copy
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from shop_chassis.documents import load_yaml
from shop_chassis.policy import ANY, CallRules
from shop_gateway.policy import GatewayPolicy
from shop_ops import project, topology
from shop_ops.errors import ShopError
from shop_order.policy import OrderPolicy

Document = dict[str, Any]

BUILT_IN = project.ROOT / "deploy/policy"
DEEPEST = 3  # sections around a setting; an alias could otherwise nest without end


class Policy(GatewayPolicy, OrderPolicy, extra="forbid"):
    """The chassis's settings, and all that the shop's services add to them."""


def default() -> Document:
    return _read(BUILT_IN / "default.yaml")


def named(name: str) -> Document:
    """A built-in policy or a user's file. What it leaves out is as in the default."""
    built_in = {file.stem: file for file in BUILT_IN.glob("*.yaml")}
    if name not in built_in and not Path(name).is_file():
        raise ShopError(f"{name} is no file, and not one of: {', '.join(sorted(built_in))}.")
    return changed(default(), _once_each(_flatten(_read(built_in.get(name, Path(name))))))


def parse_changes(assignments: list[str]) -> dict[str, Any]:
    changes = []
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            example = "calls.gateway.pricing.timeout=300ms"
            raise ShopError(f"{assignment!r} is not KEY=VALUE, such as {example}.")
        changes.append((key.strip(), _parse(value, key)))
    return _once_each(changes)


def changed(document: Document, changes: dict[str, Any]) -> Document:
    """Apply dotted keys. A rule set for `any` replaces that rule in the hops that it covers."""
    result = copy.deepcopy(document)
    for key in sorted(changes, key=lambda key: -key.split(".").count(ANY)):
        match key.split("."):
            case ["calls", caller, callee, rule]:
                _check_hop(key, caller, callee, rule)
                for who, callees in result["calls"].items():
                    for whom, rules in callees.items():
                        if caller in (ANY, who) and callee in (ANY, whom):
                            rules.pop(rule, None)
                result["calls"].setdefault(caller, {}).setdefault(callee, {})[rule] = changes[key]
                _check_rules(key, result, caller, callee)
            case [section, rule] if section != "calls" and rule in result.get(section, ()):
                result[section][rule] = changes[key]
            case _:
                raise ShopError(f"{key} is not a setting. `shop policy show` lists them.")
    load(result)
    return result


def load(document: Document) -> Policy:
    try:
        return Policy.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise _refusal(".".join(map(str, first["loc"])), first["msg"]) from None


def longest_expiry(document: Document) -> float:
    """For the audit: under a short expiry, an order that waits out an outage is late, not stuck."""
    return max(load(each).queue.expire_after for each in (document, default()))


def warnings(document: Document) -> Iterator[str]:
    """What is allowed but unwise, beyond what the default does on purpose."""
    yield from sorted(set(_risks(document)) - set(_risks(default())))


def _risks(document: Document) -> Iterator[str]:
    policy = load(document)
    for caller, callees in policy.calls.items():
        for callee in callees:
            rules, hop = policy.call(caller, callee), f"calls.{caller}.{callee}"
            if "try_timeout" in callees[callee] and rules.try_timeout > rules.timeout:
                yield f"{hop}.try_timeout is above its timeout, so a slow try is never retried."
            sets_retries = {"attempts", "retry_passed_up"} & callees[callee].keys()
            if sets_retries and rules.attempts > 1 and rules.retry_passed_up:
                yield f"{hop} retries what a lower layer has retried, which multiplies the load."
            on_a_page = caller == "gateway" and callee != ANY
            if on_a_page and rules.timeout > policy.serving.read_timeout:
                yield (
                    f"{hop}.timeout ({rules.timeout:g}s) is above serving.read_timeout, "
                    "so a page runs out of time before the call does."
                )


def _check_hop(key: str, caller: str, callee: str, rule: str) -> None:
    for name in caller, callee:
        if name != ANY and name not in topology.parts():
            raise _refusal(key, f"there is no service {name!r}")
    if rule not in CallRules.model_fields:
        raise _refusal(key, f"the rules of a call are {', '.join(CallRules.model_fields)}")


def _check_rules(key: str, document: Document, caller: str, callee: str) -> None:
    try:
        CallRules.model_validate(document["calls"][ANY][ANY] | document["calls"][caller][callee])
    except ValidationError as error:
        raise _refusal(key, error.errors()[0]["msg"]) from None


def _refusal(key: str, reason: str) -> ShopError:
    reason = reason.removeprefix("Value error, ")
    return ShopError(f"The policy is refused, and nothing has changed. {key}: {reason}")


def _once_each(settings: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A file can also give a setting twice by writing it once nested and once with dots."""
    changes = {}
    for key, value in settings:
        if key in changes:
            raise _refusal(key, "it is given twice")
        changes[key] = value
    return changes


def _flatten(document: Document, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in document.items():
        if isinstance(value, dict) and prefix.count(".") < DEEPEST:
            yield from _flatten(value, f"{prefix}{key}.")
        elif value is not None or not _is_section(f"{prefix}{key}"):
            yield f"{prefix}{key}", value


def _is_section(key: str) -> bool:
    """One whose lines are all commented out reads as null, and changes nothing."""
    return key in Policy.model_fields or (key.startswith("calls.") and key.count(".") < DEEPEST)


def _read(file: Path) -> Document:
    document = _parse(file.read_bytes(), str(file))
    if not isinstance(document, dict):
        raise _refusal(str(file), "expected sections such as `calls:` and `queue:`")
    return document


def _parse(text: str | bytes, where: str) -> Any:
    try:
        return load_yaml(text)
    except yaml.YAMLError as error:
        raise _refusal(where, str(error)) from None
