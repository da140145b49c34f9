"""Lay out a line chart of both arms. `page.html` draws it as SVG."""

import math
from dataclasses import dataclass

from shop_lab.drills.measures import ArmResult, Measure, Points

LEFT, RIGHT, TOP, BOTTOM = 52, 468, 22, 178  # of the plot, in a 480 by 204 picture


@dataclass(frozen=True)
class Chart:
    title: str
    lines: dict[str, str]  # by arm: the points of a polyline
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marks: list[tuple[float, int]]  # where each step began, and its number


def chart(
    name: str, title: str, measure: Measure, results: dict[str, ArmResult], steps: list[float]
) -> Chart | None:
    series = {arm: _plotted(name, measure, result) for arm, result in results.items()}
    points = [point for each in series.values() for point in each]
    if not points:
        return None
    longest = max(*(at for at, _ in points), *(result.seconds for result in results.values()))
    levels = _round_steps(max(value for _, value in points) or 1, 4)

    def x(at: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * at / longest, 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / levels[-1], 1)

    unit = "running total" if measure.accumulates else measure.unit
    unit = unit or ("in each second" if measure.of else "")
    return Chart(
        f"{title} ({unit})" if unit not in ("", "/s") else title,
        {arm: " ".join(f"{x(at)},{y(v)}" for at, v in each) for arm, each in series.items()},
        [(x(at), f"{at:g} s") for at in _round_steps(longest, 8) if at <= longest],
        [(y(level), f"{level:,g}") for level in levels],
        [(x(at), number) for number, at in enumerate(steps, 1)],
    )


def _plotted(name: str, measure: Measure, result: ArmResult) -> Points:
    points = measure.series(name, result)
    return [(at, value - points[0][1]) for at, value in points] if measure.accumulates else points


def _round_steps(most: float, count: int) -> list[float]:
    """From 0 to at least `most`, in at most `count` steps of 1, 2, 2.5 or 5 times a power of 10."""
    power = 10 ** math.floor(math.log10(most / count))
    step = next(n * power for n in (1, 2, 2.5, 5, 10) if n * power * count >= most)
    return [round(n * step, 6) for n in range(math.ceil(most / step) + 1)]
