"""The rows that a run prints."""

from kit.tally import Outcome, Stretch

_ROW = "{:>10} {:>10} {:>11} {:>8} {:>8} {:>9} {:>8} {:>7} {:>10}"


def heading(first: str) -> str:
    names = "offered/s", "achieved/s", "p50 ms", "p99 ms", "degraded", "refused", "failed"
    return _ROW.format(first, *names, "refreshes")


def row(name: str, stretch: Stretch) -> str:
    rates = stretch.rate("offered"), stretch.rate("achieved")
    latencies = stretch.percentile(0.5), stretch.percentile(0.99)
    counted = Outcome.DEGRADED, Outcome.REFUSED, Outcome.FAILED, "refreshes"
    figures = *rates, *latencies, *(stretch.counts[what] for what in counted)
    return _ROW.format(name, *(f"{figure:,.0f}" for figure in figures))
