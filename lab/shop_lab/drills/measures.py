"""A measure: one number about a half, from its shoppers, its services' metrics or its tables."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple, Self

from prometheus_client import REGISTRY
from pydantic import Field, PlainValidator, model_validator

from shop_chassis.policy import Duration
from shop_chassis.telemetry import metrics  # noqa: F401 (it fills the registry)
from shop_lab.drills.fields import Mistake, Moment, Section, Words
from shop_lab.drills.thresholds import RELATIVE, Threshold

Points = list[tuple[float, float]]  # seconds since the half began, and a value


class Answer(NamedTuple):
    """What one shopper got in the end, after any retries."""

    load: str
    due: float
    seconds: float
    status: int
    degraded: bool
    wrong: bool

    @property
    def good(self) -> bool:
        return 200 <= self.status < 300 and not self.wrong

    @property
    def failed(self) -> bool:
        return not 200 <= self.status < 300 and self.status != 429


@dataclass
class Record:
    """Everything that was seen in one half."""

    seconds: float = 0  # for which the load ran
    answers: list[Answer] = field(default_factory=list)
    readings: dict[str, Points] = field(default_factory=dict)  # by measure
    steps: list[tuple[float, str]] = field(default_factory=list)
    breaches: list[str] = field(default_factory=list)


def _percentile(share: float) -> Callable[[list[Answer]], float]:
    return lambda all_: 1000 * sorted(a.seconds for a in all_)[math.ceil(len(all_) * share) - 1]


# The unit of each figure, and how it comes from some answers. `slow` and `goodput` are below.
_FIGURES: dict[str, tuple[str, Callable[[list[Answer]], float]]] = {
    "requests": ("", len),
    "failures": ("", lambda all_: sum(a.failed for a in all_)),
    "refusals": ("", lambda all_: sum(a.status == 429 for a in all_)),
    "wrong": ("", lambda all_: sum(a.wrong for a in all_)),
    "failed": ("%", lambda all_: 100 * sum(a.failed for a in all_) / len(all_)),
    "degraded": ("%", lambda all_: 100 * sum(a.degraded for a in all_) / len(all_)),
    "p50": ("ms", _percentile(0.5)),
    "p90": ("ms", _percentile(0.9)),
    "p99": ("ms", _percentile(0.99)),
}
_OTHER_UNITS = {"slow": "%", "goodput": "/s", "restarts": "", "breaches": ""}

Limit = Annotated[Threshold, PlainValidator(Threshold.parse)]


class Measure(Section):
    title: str = ""
    of: str | None = None
    metric: str | None = None
    sql: str | None = None
    off: Limit | None = None
    on: Limit | None = None

    load: Words = Field([])  # default: all of it
    since: Moment = Field(0, alias="from")
    until: Moment = math.inf
    over: Duration = 1  # for `slow`
    labels: dict[str, str] = Field({})
    per: Literal["request"] | None = None
    take: Literal["last", "peak"] = "last"  # for `sql`
    sql_unit: Literal["", "%", "ms", "s"] = Field("", alias="unit")

    @property
    def unit(self) -> str:
        if self.of:
            return _FIGURES[self.of][0] if self.of in _FIGURES else _OTHER_UNITS[self.of]
        return self.sql_unit

    @property
    def accumulates(self) -> bool:
        return self.of == "restarts" or (self.metric or "").endswith("_total")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        self.the_one_of("of", "metric", "sql")
        for key, known in ("of", [*_FIGURES, *_OTHER_UNITS]), ("metric", _metric_names()):
            if (name := getattr(self, key)) is not None and name not in known:
                raise Mistake(f"{name!r} is not one of: {', '.join(known)}", key)
        if self.until <= self.since:
            raise Mistake("it must be later than `from`", "until")
        if self.off and self.off.unit == RELATIVE:
            raise Mistake("only `on` can be compared with off", "off")
        for half, threshold in ("off", self.off), ("on", self.on):
            if threshold and not threshold.suits(self.unit):
                wanted = f"is in {self.unit}" if self.unit in ("%", "ms", "s") else "has no unit"
                raise Mistake(f"a threshold for this measure {wanted}", half)
        return self

    def value(self, name: str, record: Record) -> float | None:
        """None if there was nothing to measure."""
        if self.of == "breaches":
            return len(record.breaches)
        if name not in record.readings:
            return self._figure(record, self.since, self.until)
        readings = [(at, value) for at, value in record.readings[name] if at <= self.until]
        inside = [(at, value) for at, value in readings if at >= self.since]
        if not inside:
            return None
        if not self.accumulates:
            values = [value for _, value in inside]
            return max(values) if self.metric or self.take == "peak" else values[-1]
        start = inside[0] if self.since else readings[0]
        increase = inside[-1][1] - start[1]
        if not self.per:
            return increase
        requests = len(self._answers(record, start[0], inside[-1][0]))
        return increase / requests if requests else None

    def series(self, name: str, record: Record) -> Points:
        """For a chart: the whole half, whatever the measure's own stretch of it."""
        if self.of == "breaches":
            return []
        if name in record.readings:
            return record.readings[name]
        seconds = range(int(record.seconds))
        figures = ((at + 0.5, self._figure(record, at, at + 1)) for at in seconds)
        return [(at, figure) for at, figure in figures if figure is not None]

    def _answers(self, record: Record, since: float, until: float) -> list[Answer]:
        chosen = (a for a in record.answers if not self.load or a.load in self.load)
        return [answer for answer in chosen if since <= answer.due < until]

    def _figure(self, record: Record, since: float, until: float) -> float | None:
        if not (answers := self._answers(record, since, until)):
            return None
        if self.of == "slow":
            return 100 * sum(a.seconds > self.over for a in answers) / len(answers)
        if self.of == "goodput":
            return sum(a.good for a in answers) / (min(until, record.seconds) - since)
        return _FIGURES[self.of or ""][1](answers)


def _metric_names() -> list[str]:
    suffixes = {"counter": "_total", "gauge": ""}
    ours = (each for each in REGISTRY.collect() if each.name.startswith("shop_"))
    return [each.name + suffixes[each.type] for each in ours if each.type in suffixes]
