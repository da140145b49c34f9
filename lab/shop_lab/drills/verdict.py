"""Compare the two arms' measures with their thresholds.

A drill passes only if every threshold holds: the damage appeared with the protection off, and was
gone with it on. Whatever the file says, the audit must also be clean with the protection on.
"""

from dataclasses import dataclass
from typing import Any

from shop_lab.drills.measures import ArmResult, Measure
from shop_lab.drills.schema import ARMS, Drill

ALWAYS = {
    "requests": Measure.model_validate(
        {"title": "Requests sent", "of": "requests", "off": "at least 1", "on": "at least 1"}
    ),
    "breaches": Measure.model_validate(
        {"title": "Invariants that the audit finds broken", "of": "breaches", "on": "exactly 0"}
    ),
}


@dataclass(frozen=True)
class Cell:
    value: float | None
    shown: str
    threshold: str
    met: bool


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    measure: Measure
    cells: dict[str, Cell]  # by arm


@dataclass(frozen=True)
class Verdict:
    name: str
    drill: Drill
    results: dict[str, ArmResult]
    rows: list[Row]

    @classmethod
    def of(cls, name: str, drill: Drill, results: dict[str, ArmResult]) -> "Verdict":
        measures = dict(drill.measures)
        for key, measure in ALWAYS.items():
            mine = measures.get(key)
            if not (mine and mine.of == measure.of and mine.on == measure.on):
                measures[key if mine is None else f"all_{key}"] = measure
        return cls(name, drill, results, [_row(*each, results) for each in measures.items()])

    @property
    def passed(self) -> bool:
        return all(cell.met for row in self.rows for cell in row.cells.values())

    @property
    def summary(self) -> str:
        if self.passed:
            return "Passed: the damage appeared with the protection off, and was gone with it on."
        return "Failed: " + "; ".join(
            f"{arm}, {row.name} was {cell.shown} and should be {cell.threshold}"
            for row in self.rows
            for arm, cell in row.cells.items()
            if not cell.met
        )

    def as_json(self) -> dict[str, Any]:
        arms = {arm: {row.name: row.cells[arm].value for row in self.rows} for arm in ARMS}
        measures = {
            row.name: {"title": row.title, "unit": row.measure.unit}
            | {arm: row.cells[arm].threshold or None for arm in ARMS}
            for row in self.rows
        }
        return {**arms, "passed": self.passed, "drill": self.name, "measures": measures}


def _row(name: str, measure: Measure, results: dict[str, ArmResult]) -> Row:
    values = {arm: measure.value(name, results[arm]) for arm in ARMS}
    cells = {}
    for arm, value in values.items():
        threshold = getattr(measure, arm)
        met = threshold is None or threshold.holds(value, measure.unit, values["off"])
        rounded = None if value is None else round(value, 2)
        cells[arm] = Cell(
            rounded, _shown(value, measure.unit), threshold.text if threshold else "", met
        )
    return Row(name, measure.title or name.replace("_", " ").capitalize(), measure, cells)


def _shown(value: float | None, unit: str) -> str:
    if value is None:
        return "not measured"
    number = f"{value:,.0f}" if value >= 100 or unit == "ms" else f"{round(value, 1):g}"
    return number + (f" {unit}" if unit in ("ms", "s") else unit)
