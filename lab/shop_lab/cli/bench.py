"""`shop bench`."""

import json
import sys
from typing import Annotated, Any

from typer import Argument, Option, Typer

from shop_ops.cli.running import AsJson
from shop_ops.errors import ShopError
from shop_ops.home import Home

commands = Typer()


@commands.command()
def bench(
    names: Annotated[
        list[str] | None, Argument(metavar="[WORKLOAD]...", help="Such as browse. Default: all.")
    ] = None,
    as_json: AsJson = False,
    quick: Annotated[
        bool, Option("--quick", help="Shorter runs, and a tenth of the orders.")
    ] = False,
) -> None:
    """Measure the shop and two baselines on a throwaway stack. It takes about six minutes."""
    from shop_lab.bench import run
    from shop_lab.bench.workloads import Size

    if unknown := set(names or ()) - set(run.CHOICES):
        raise ShopError(
            f"There is no workload {min(unknown)!r}. Choose from: {', '.join(run.CHOICES)}."
        )
    size = Size(orders=50_000, customers=5000, seconds=4, sustained_seconds=8) if quick else Size()
    report = run.bench(names or list(run.CHOICES), size, lambda step: print(step, file=sys.stderr))
    document = json.dumps(report, indent=2, ensure_ascii=False)
    if not (names or quick):
        (Home().folder("bench") / "last.json").write_text(document, encoding="utf-8")
    if as_json:
        print(document)
    else:
        _show(report)


def _show(report: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    def table(first: str, *numbers: str) -> Table:
        return Table(first, *(Column(name, justify="right") for name in numbers), box=None)

    results = table("workload", "a second", "p50 ms", "p99 ms", "CPU ms each", "errors", "MiB")
    monolith = report.get("monolith", {}).get("works", {})
    for name, result in (
        report["works"] | {f"monolith {k}": v for k, v in monolith.items()}
    ).items():
        columns = ("rate", "p50_ms", "p99_ms", "cpu_ms", "errors", "megabytes")
        results.add_row(name, *(f"{result[column]:,}" for column in columns))
    targets = table("target", "measured", "must reach", "aim", "")
    for each in report["targets"]:
        numbers = (f"{each[column]:g}" for column in ("measured", "must", "aim"))
        targets.add_row(each["what"], *numbers, each["verdict"])
    Console().print("", results, "", targets)
