"""The rows that a run prints."""

from kit.stats import Outcome, Window

_ROW = "{:>10} {:>10} {:>11} {:>8} {:>8} {:>9} {:>8} {:>7} {:>10}"


def heading(first: str) -> str:
    names = "offered/s", "achieved/s", "p50 ms", "p99 ms", "degraded", "refused", "failed"
    return _ROW.format(first, *names, "refreshes")


def row(name: str, window: Window) -> str:
    rates = window.rate("offered"), window.rate("achieved")
    latencies = window.percentile(0.5), window.percentile(0.99)
    counted = Outcome.DEGRADED, Outcome.REFUSED, Outcome.FAILED, "refreshes"
    figures = *rates, *latencies, *(window.counts[what] for what in counted)
    return _ROW.format(name, *(f"{figure:,.0f}" for figure in figures))
