"""What a drill's file holds. docs/learn/drills.md describes each key."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from shop_chassis.policy import Timeout
from shop_lab import faults
from shop_lab.drills.fields import (
    Command,
    InvalidValue,
    Offset,
    PolicyChanges,
    PolicyName,
    Program,
    Scalable,
    Section,
    Strings,
    part_of,
)
from shop_lab.drills.measures import Measure
from shop_lab.drills.steps import Step
from shop_ops import policies, topology
from shop_ops.errors import ShopError

ARMS = ("off", "on")


class Load(Section):
    """One kind of request, at a fixed rate."""

    get: str | None = None
    do: Literal["browse", "checkout", "cart", "history"] | None = None
    rate: float = Field(gt=0, le=5000)
    since: Offset = Field(0, alias="from")
    until: Offset | None = None
    products: int = Field(100, ge=1, le=100)  # how many different ones
    unchanged: Strings = Field([])  # JSON fields; an answer that changes one is wrong

    @model_validator(mode="after")
    def _validate(self) -> Self:
        self.exactly_one_of("get", "do")
        if self.get is not None and not re.fullmatch(r"/[!-z|~]*", self.get.replace("{sku}", "")):
            raise InvalidValue(
                "write a path such as /products/{sku}, in ASCII with no spaces", "get"
            )
        if self.unchanged and not (self.get or "").startswith("/api/"):
            raise InvalidValue("this needs a `get` of the JSON API", "unchanged")
        if self.until is not None and self.until <= self.since:
            raise InvalidValue("it must be later than `from`", "until")
        return self


class Setup(Section):
    label: str = ""
    policy: PolicyName = "default"
    set: PolicyChanges = Field({})
    replicas: dict[Scalable, Annotated[int, Field(ge=1, le=4)]] = Field({})
    run: dict[Program, Command] = Field({})
    environment: dict[Program, dict[str, str]] = Field({})
    liveness: list[Program] = Field([])  # restarted whenever their /live fails
    sql: Strings = Field([])
    undo: Strings = Field([])
    timeline: list[Step] = Field([])
    guests: int = Field(100, ge=1, le=1000)
    cart_lines: int = Field(0, ge=0, le=100)
    patience: Timeout = 5
    tries: int = Field(1, ge=1, le=10)

    def merged_over(self, base: "Setup") -> "Setup":
        """Merge: mappings and lists add to those of `base`, and any other value overrides."""
        changes = {}
        for key in self.model_fields_set:
            mine, theirs = getattr(self, key), getattr(base, key)
            if isinstance(mine, dict):
                mine = theirs | mine
            elif isinstance(mine, list):
                mine = theirs + mine
            changes[key] = mine
        return base.model_copy(update=changes)

    def policy_document(self) -> policies.Document:
        return policies.changed(policies.named(self.policy), self.set)

    def replicas_of(self, part: str) -> int:
        return self.replicas.get(part, topology.parts()[part].replicas)


class Drill(Section):
    title: str
    explanation: str = ""
    code: Strings = Field([])  # the files that make the difference
    duration: Annotated[Offset, Field(ge=1)]
    load: dict[str, Load] = Field(min_length=1)
    timeline: list[Step] = Field([])
    both: Setup = Setup()
    off: Setup
    on: Setup
    measures: dict[str, Measure]

    def setup(self, arm: str) -> Setup:
        setup: Setup = getattr(self, arm).merged_over(self.both)
        timeline = sorted(self.timeline + setup.timeline, key=lambda step: step.at)
        return setup.model_copy(update={"timeline": timeline})

    @model_validator(mode="after")
    def _validate(self) -> Self:
        self._check_steps(self.timeline, ARMS, "timeline")
        self._check_steps(self.both.timeline, ARMS, "both", "timeline")
        for arm in ARMS:
            self._check_steps(getattr(self, arm).timeline, (arm,), arm, "timeline")
            if not any(getattr(measure, arm) for measure in self.measures.values()):
                raise InvalidValue(f"give at least one measure a threshold for `{arm}`", "measures")
        for name, load in self.load.items():
            self._check_offset(load.since, "load", name, "from")
        for name, measure in self.measures.items():
            self._check_offset(measure.since, "measures", name, "from")
            if unknown := [each for each in measure.load if each not in self.load]:
                cause = f"{unknown[0]!r} is not one of: {', '.join(self.load)}"
                raise InvalidValue(cause, "measures", name, "load")
            if measure.of == "wrong" and not any(each.unchanged for each in self.load.values()):
                raise InvalidValue(
                    "no load says what must stay `unchanged`", "measures", name, "of"
                )
        return self

    def _check_steps(self, steps: list[Step], arms: tuple[str, ...], *place: str) -> None:
        for number, step in enumerate(steps):
            self._check_offset(step.at, *place, number, "at")
            if step.target and step.target != (part := part_of(step.target)):
                most = min(self.setup(arm).replicas_of(part) for arm in arms)
                if step.target not in [f"{part}-{n + 1}" for n in range(most)]:
                    cause = f"there is no {step.target}; `replicas` gives {part} {most}"
                    raise InvalidValue(cause, *place, number, step.verb)
            for arm in arms if step.fault else ():
                part = part_of(step.fault or "")
                stand_in = self.setup(arm).run.get(part, ())
                try:
                    faults.require_reachable(step.as_fault(), part, stand_in)
                except ShopError as error:
                    raise InvalidValue(str(error), *place, number) from None

    def _check_offset(self, offset: float, *place: str | int) -> None:
        if offset >= self.duration:
            raise InvalidValue(f"the drill's `duration` is only {self.duration:g}s", *place)
