"""Show a verdict: as a table in the terminal, and as one HTML page that needs no other file."""

import time
from pathlib import Path

import jinja2
from rich.console import Console
from rich.table import Table
from rich.text import Text

from shop_lab.drills import charts
from shop_lab.drills.measures import Measure
from shop_lab.drills.schema import ARMS
from shop_lab.drills.verdict import Verdict
from shop_ops import project

_OVERVIEW = {"Good answers a second": Measure(of="goodput"), "p99 latency": Measure(of="p99")}


def print_table(verdict: Verdict) -> None:
    table = Table("", box=None, pad_edge=False)
    for arm in ARMS:
        table.add_column(arm, justify="right", no_wrap=True)
        table.add_column("should be", header_style="dim", no_wrap=True)
    for row in verdict.rows:
        texts = [Text(row.title)]
        for cell in row.cells.values():
            texts.append(Text(cell.shown, "bold" if cell.met else "bold red"))
            texts.append(Text(cell.threshold, "dim" if cell.met else "red"))
        table.add_row(*texts)
    console = Console()
    console.width = console.width if console.is_terminal else 120
    console.print("", table, "", sep="\n")
    for arm, result in verdict.results.items():
        for breach in result.breaches:
            print(f"The audit, {arm}: {breach}")
    console.print(Text(verdict.summary, "green" if verdict.passed else "red"))
    if verdict.drill.code:
        print(f"The code: {', '.join(verdict.drill.code)}")


def write_page(verdict: Verdict) -> Path:
    results = verdict.results
    # A step that both arms take is marked once.
    steps = {(round(at), label): at for result in results.values() for at, label in result.steps}
    marked = sorted((at, label) for (_, label), at in steps.items())
    plotted = [(row.name, row.title, row.measure) for row in verdict.rows if row.name != "requests"]
    plotted += [("", title, measure) for title, measure in _OVERVIEW.items()]
    drawn = (charts.chart(*each, results, [at for at, _ in marked]) for each in plotted)

    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined).render(
        verdict=verdict,
        drill=verdict.drill,
        charts=list({tuple(each.lines.values()): each for each in drawn if each}.values()),
        steps=marked,
        plot=charts,
        when=time.strftime("%Y-%m-%d %H:%M"),
    )
    project.REPORTS.mkdir(exist_ok=True)
    file = project.REPORTS / f"drill-{verdict.name}-{time.strftime('%Y%m%d-%H%M%S')}.html"
    file.write_text(page, encoding="utf-8")
    return file
