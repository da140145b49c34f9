"""Commands that start, stop and show the shop."""

import json
import shlex
import shutil
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.table import Table
from typer import Argument, Option, Typer

from shop_ops import topology
from shop_ops.errors import ShopError
from shop_ops.monolith import layout
from shop_ops.stack import Stack

commands = Typer()

AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

_COLOURS = {"ready": "green", "unready": "yellow", "frozen": "cyan", "stopped": "red"}


class RuntimeName(StrEnum):
    LOCAL = "local"
    COMPOSE = "compose"


class Steps:
    """Progress: one line for each step, with the time at which it began."""

    def __init__(self) -> None:
        self._started = time.monotonic()

    def seconds(self) -> float:
        return time.monotonic() - self._started

    def show(self, step: str) -> None:
        print(f"{self.seconds():5.1f} s  {step}", flush=True)


@commands.command()
def up(
    runtime: Annotated[RuntimeName | None, Option(help="Default: Compose, where it works.")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="Default: 8080, if free.")] = None,
    monolith: Annotated[
        bool, Option("--monolith", help="Run the gateway and every service in one process.")
    ] = False,
) -> None:
    """Start the shop, and wait until it is ready. Safe to repeat."""
    stack, steps = Stack(), Steps()
    stack.up(runtime, port, steps.show, monolith=monolith)
    print(f"\nBazarghar is up, after {steps.seconds():.0f} s.\n")
    _print_addresses(stack)
    shop = _how_to_call_shop()
    print("\nNow break it:\n")
    if monolith:
        print(f"  {shop} kill monolith    and the whole shop is gone")
        print(f"  {shop} start monolith")
    else:
        print(f"  {shop} kill pricing     and go on shopping")
        print(f"  {shop} start pricing")
    print(f"  {shop} audit            checks that nothing was lost")
    print(f"  {shop} down             stops the shop and keeps its data")


@commands.command()
def down() -> None:
    """Stop the shop, and keep its data."""
    Stack().down()
    print("Stopped. The data is kept.")


@commands.command()
def reset(yes: Annotated[bool, Option("--yes", help="Really delete it.")] = False) -> None:
    """Stop the shop, and delete its data."""
    stack = Stack()
    if not yes:
        raise ShopError(f"This deletes every order and product in {stack.home.path}. Add --yes.")
    stack.reset()
    print("Stopped. The data is deleted.")


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Show the URLs, the staff login and the state of each instance."""
    stack = Stack()
    report = stack.status()
    if as_json:
        print(json.dumps(report, indent=2))
        return
    table = Table("instance", "state", "pid", "probes", box=None)
    for each in report["instances"]:
        state = f"[{_COLOURS[each['state']]}]{each['state']}"
        table.add_row(each["name"], state, str(each["pid"] or ""), each["probe_url"])
    Console().print(table, "")
    _print_addresses(stack)


@commands.command()
def logs(
    name: Annotated[str | None, Argument(help="A service or one instance. Default: all.")] = None,
    lines: Annotated[int, Option("--lines", "-n", min=0, help="From each instance.")] = 50,
    follow: Annotated[bool, Option("--follow", "-f", help="Keep printing.")] = False,
) -> None:
    """Print the end of the logs."""
    stack = Stack()
    runtime = stack.runtime
    if name in layout.inside(stack.home):
        name = topology.MONOLITH
    names = [each.name for each in runtime.instances() if name in (None, each.name, each.part)]
    names += [
        part.name for part in topology.parts().values() if part.one_shot and part.name == name
    ]
    if not names:
        raise ShopError(f"There is no {name!r}. `shop status` lists the instances.")
    for line in runtime.logs(names, lines, follow):
        print(line, flush=follow)


def _how_to_call_shop() -> str:
    """`make up` leaves the command in .venv/bin, which is seldom on the PATH."""
    me, on_path = Path(sys.argv[0]).absolute(), shutil.which("shop")
    if on_path and me.resolve() == Path(on_path).resolve():
        return "shop"
    near = me.is_relative_to(Path.cwd())
    return shlex.quote(str(me.relative_to(Path.cwd()) if near else me))


def _print_addresses(stack: Stack) -> None:
    staff = stack.staff()
    print(f"  shop       {stack.url('shop')}")
    print(f"  live view  {stack.url('lab')}")
    print(f"  e-mail     {stack.url('mail')}")
    print(f"  staff      {stack.url('shop')}/staff  ({staff['email']}, {staff['password']})")
