"""The command that shows when an old version of a method may go."""

import json
from dataclasses import asdict

from rich.console import Console
from rich.table import Table
from typer import Typer

from shop_ops.cli.running import AsJson
from shop_ops.contracts.usage import usage
from shop_ops.stack import Stack

commands = Typer()


@commands.command()
def versions(as_json: AsJson = False) -> None:
    """Show who calls each deprecated method, and which of them may go."""
    rows = usage(Stack())
    if as_json:
        print(json.dumps([asdict(row) | {"may_go": row.may_go} for row in rows], indent=2))
        return
    table = Table("method", "calls since start", "contracts", "", box=None)
    for row in rows:
        calls = ", ".join(f"{caller} {count:,}" for caller, count in row.calls.items())
        verdict = "[green]may go" if row.may_go else "[yellow]still needed" * row.deprecated
        table.add_row(row.method, calls or "none", ", ".join(row.contracts) or "none", verdict)
    Console().print(table)
