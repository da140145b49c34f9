"""`shop drill`."""

import json
import sys
import time
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from shop_ops.cli.running import AsJson
from shop_ops.errors import ShopError

if TYPE_CHECKING:
    from shop_lab.drills.schema import Drill

commands = Typer()


@commands.command()
def drill(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME|FILE]...", help="Default: list the drills.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Run every built-in drill.")] = False,
    as_json: AsJson = False,
    pause: Annotated[bool, Option("--pause", help="Wait for Enter between the arms.")] = False,
) -> None:
    """Run one load and fault twice, protection off and then on, on a stack of its own."""
    from shop_lab.drills import arms, loader, report
    from shop_lab.drills.fixture import open_fixture
    from shop_lab.drills.verdict import Verdict

    if every and names:
        raise ShopError("Give names or --all, not both.")
    drills = [loader.find(name) for name in names or loader.built_in()]
    if not (names or every):
        return _list(drills, as_json)

    began, results = time.monotonic(), []
    _say("Starting a throwaway shop. Your own shop and its data are left alone.")
    with open_fixture(lambda url: _say(f"Watch it at {url}")) as fixture:
        for name, each in drills:
            _say(f"\n{name}: {each.title}")
            measured = arms.run(fixture, each, partial(_before_arm, each, pause))
            verdict = Verdict.of(name, each, measured)
            page = report.write_page(verdict)
            results.append(verdict.as_json() | {"report": str(page)})
            if not as_json:
                report.print_table(verdict)
                print(f"The charts: {page}", flush=True)
        if pause and sys.stdin.isatty():
            _wait("\nPress Enter to remove the throwaway shop.")

    failed = [each["drill"] for each in results if not each["passed"]]
    if as_json:
        whole = {"drills": results, "passed": not failed}
        print(json.dumps(whole if len(results) > 1 else results[0], indent=2))
    elif len(results) > 1:
        count = f"{len(results) - len(failed)} of {len(results)}"
        print(f"\n{count} drills passed, in {time.monotonic() - began:.0f} s.")
        if failed:
            print(f"Failed: {', '.join(failed)}")
    raise Exit(1 if failed else 0)


def _before_arm(drill: "Drill", pause: bool, arm: str) -> None:
    if pause and (arm == "on" or sys.stdin.isatty()):
        _wait(f"  Press Enter to run it with the protection {arm}.")
    _say(f"  {arm + ':':4} {drill.setup(arm).label or 'running'}")


def _list(drills: list[tuple[str, "Drill"]], as_json: bool) -> None:
    if as_json:
        items = [{"name": name, "title": each.title} for name, each in drills]
        print(json.dumps({"items": items}, indent=2))
        return
    for name, each in drills:
        print(f"{name:17}{each.title}")
    print("\nRun one with `shop drill NAME`, or your own with `shop drill FILE`.")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _wait(prompt: str) -> None:
    _say(prompt)
    sys.stdin.readline()
