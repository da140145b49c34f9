"""`shop backup` and `shop restore`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from shop_ops import backup as backups
from shop_ops.cli.running import Steps
from shop_ops.stack import Stack

commands = Typer()


@commands.command()
def backup(
    file: Path,
    replaced: Annotated[
        bool, Option("--replaced", help="Save the data that the last restore replaced.")
    ] = False,
) -> None:
    """Save one snapshot of every schema and of the provider's ledger, while the shop runs."""
    steps = Steps()
    backups.back_up(Stack(), file, backups.REPLACED if replaced else backups.LIVE)
    print(f"Wrote {file}, {file.stat().st_size / 1e6:,.1f} MB, in {steps.seconds():.1f} s.")


@commands.command()
def restore(file: Path) -> None:
    """Replace the shop's data with a backup's. Everyone is signed out."""
    stack, steps = Stack(), Steps()
    backups.restore(stack, file, steps.show)
    print(f"\nRestored in {steps.seconds():.0f} s. The shop is up at {stack.url('shop')}.")
    print("`shop audit` checks it. `shop backup --replaced FILE` saves what was there before.")
