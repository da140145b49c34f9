"""Inject a fault. One that could never take effect is refused, and not reported as in force."""

from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache

from shop_chassis.faults import Fault
from shop_ops import topology
from shop_ops.call_sites import Source, callers_of, rpcs
from shop_ops.errors import ShopError
from shop_ops.monolith import layout
from shop_ops.stack import Stack

# A part has the chassis's steps that begin with this, if its wiring calls that.
_CHASSIS_STEPS = {"outbox": "outbox.", "consume": "inbox.", "change_log": "changes."}


def inject(stack: Stack, fault: Fault) -> None:
    in_monolith = fault.target in layout.inside(stack.home)
    part = fault.target if in_monolith else stack.instances.find(fault.target)[0].part
    if part == topology.MONOLITH:
        raise ShopError("Name one of the monolith's modules, such as gateway or pricing.")
    if part in topology.TAKE_NO_FAULTS:
        raise ShopError(f"{part} takes no injected faults. Kill or freeze it instead.")
    require_reachable(fault, part, stack.home.state().commands.get(part, ()))
    target = fault.target if topology.parts()[part].is_python else part
    stack.control.switches.add_fault(fault.model_copy(update={"target": target}))
    stack.control.require_applied()


def require_reachable(fault: Fault, part: str, stand_in: Sequence[str] = ()) -> None:
    """`stand_in` is a command that runs in place of the part's own, as in a drill."""
    if not fault.share or fault.until == fault.since:
        raise ShopError("A fault on no share of the requests, or for no time, could never strike.")
    if fault.crash_at:
        if fault.delay or fault.error or fault.drop_reply or fault.caller or fault.share != 1:
            raise ShopError("A crash takes no delay, error, dropped reply, share or caller.")
        _require_crash_point(fault.crash_at, part, stand_in)
    elif fault.caller and fault.caller not in (callers := callers_of(part)):
        scope = " A fault on redis spares events and heartbeats." if part == "redis" else ""
        raise ShopError(
            f"{part} has no caller {fault.caller!r}.{scope} "
            f"Its callers: {', '.join(callers) or 'none'}."
        )


@cache  # a drill checks its faults beforehand, and injecting one must not hold up its load
def steps_of(part: str, stand_in: tuple[str, ...] = ()) -> list[str]:
    """The commits and remote calls at which a part can be made to crash."""
    source = Source(topology.parts()[part].command, stand_in)
    steps = _named_steps(source) | set(rpcs(source, part))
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
    return source.names("write", "transaction", "call") | source.names("crash_point", position=1)
