"""A measure: one number about an arm, from its requests, the services' metrics or a query."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from prometheus_client import REGISTRY
from pydantic import Field, PlainValidator, model_validator

from shop_chassis.policy import Duration
from shop_chassis.telemetry import metrics  # noqa: F401 (it fills the registry)
from shop_lab.drills.fields import InvalidValue, Offset, Section, Strings
from shop_lab.drills.thresholds import RELATIVE, Threshold
from shop_lab.traffic.samples import Recorder, Sample, percentile_ms

Points = list[tuple[float, float]]  # seconds since the arm began, and a value


@dataclass
class ArmResult:
    """Everything that was recorded in one arm. Times are in seconds since it began."""

    seconds: float = 0  # for which the load ran
    requests: Recorder = field(default_factory=Recorder)
    readings: dict[str, Points] = field(default_factory=dict)  # by measure
    steps: list[tuple[float, str]] = field(default_factory=list)
    breaches: list[str] = field(default_factory=list)


# The unit of each figure, and how it is computed. `Measure` computes those in _OTHER_UNITS.
_FIGURES: dict[str, tuple[str, Callable[[list[Sample]], float]]] = {
    "requests": ("", len),
    "failures": ("", lambda samples: sum(s.failed for s in samples)),
    "refusals": ("", lambda samples: sum(s.status == 429 for s in samples)),
    "wrong": ("", lambda samples: sum(s.wrong for s in samples)),
    "failed": ("%", lambda samples: 100 * sum(s.failed for s in samples) / len(samples)),
    "degraded": ("%", lambda samples: 100 * sum(s.degraded for s in samples) / len(samples)),
    "p50": ("ms", lambda samples: percentile_ms(samples, 0.5)),
    "p90": ("ms", lambda samples: percentile_ms(samples, 0.9)),
    "p99": ("ms", lambda samples: percentile_ms(samples, 0.99)),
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

    load: Strings = Field([])  # default: all of it
    since: Offset = Field(0, alias="from")
    until: Offset = math.inf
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
    def _validate(self) -> Self:
        self.exactly_one_of("of", "metric", "sql")
        for key, known in ("of", [*_FIGURES, *_OTHER_UNITS]), ("metric", _metric_names()):
            if (name := getattr(self, key)) is not None and name not in known:
                raise InvalidValue(f"{name!r} is not one of: {', '.join(known)}", key)
        if self.until <= self.since:
            raise InvalidValue("it must be later than `from`", "until")
        if self.off and self.off.unit == RELATIVE:
            raise InvalidValue("only `on` can be compared with off", "off")
        for arm, threshold in ("off", self.off), ("on", self.on):
            if threshold and not threshold.suits(self.unit):
                wanted = f"is in {self.unit}" if self.unit in ("%", "ms", "s") else "has no unit"
                raise InvalidValue(f"a threshold for this measure {wanted}", arm)
        return self

    def value(self, name: str, result: ArmResult) -> float | None:
        """None if there was nothing to measure."""
        if self.of == "breaches":
            return len(result.breaches)
        if name not in result.readings:
            return self._figure(result, self.since, self.until)
        readings = [(at, value) for at, value in result.readings[name] if at <= self.until]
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
        requests = len(result.requests.select(*self.load, since=start[0], until=inside[-1][0]))
        return increase / requests if requests else None

    def series(self, name: str, result: ArmResult) -> Points:
        """For a chart: the whole arm, whatever the measure's `from` and `until`."""
        if self.of == "breaches":
            return []
        if name in result.readings:
            return result.readings[name]
        seconds = range(int(result.seconds))
        figures = ((at + 0.5, self._figure(result, at, at + 1)) for at in seconds)
        return [(at, figure) for at, figure in figures if figure is not None]

    def _figure(self, result: ArmResult, since: float, until: float) -> float | None:
        if not (samples := result.requests.select(*self.load, since=since, until=until)):
            return None
        if self.of == "slow":
            return 100 * sum(s.seconds > self.over for s in samples) / len(samples)
        if self.of == "goodput":
            return sum(s.good for s in samples) / (min(until, result.seconds) - since)
        return _FIGURES[self.of or ""][1](samples)


def _metric_names() -> list[str]:
    suffixes = {"counter": "_total", "gauge": ""}
    ours = (each for each in REGISTRY.collect() if each.name.startswith("shop_"))
    return [each.name + suffixes[each.type] for each in ours if each.type in suffixes]
