"""`shop load`: run one of the locust files in loadtests/ headless, and then the audit."""

import math
import os
import signal
import subprocess
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from shop_lab.cli.fault import parse_duration
from shop_ops import project
from shop_ops.cli import audit
from shop_ops.errors import ShopError
from shop_ops.stack import Stack

commands = Typer()

HIGHEST_RATE = 20_000


class LoadTest(StrEnum):
    STEADY = "steady"
    EID_SALE = "eid-sale"
    FLASH_SALE = "flash-sale"
    RAMP = "ramp"


@commands.command()
def load(
    name: Annotated[LoadTest, Argument()] = LoadTest.STEADY,
    for_locust: Annotated[
        list[str] | None, Argument(metavar="[-- LOCUST OPTIONS]", help="Such as --processes 2.")
    ] = None,
    rate: Annotated[
        int | None, Option(min=1, max=HIGHEST_RATE, help="Arrivals a second, at the peak.")
    ] = None,
    duration: Annotated[
        float | None, Option(parser=parse_duration, metavar="60s", help="Of the whole run.")
    ] = None,
) -> None:
    """Send shoppers with locust, then audit. Exit 1 on a missed threshold or a breach."""
    if duration is not None and duration < 1:
        raise ShopError("Give a --duration of 1s or more.")
    stack = Stack()
    stack.instances.find("edge")  # raises if the shop is down
    report = project.REPORTS / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}.html"
    file = project.ROOT / "loadtests" / f"{name.replace('-', '_')}.py"
    options = [
        *("--headless", "--only-summary", "--loglevel", "WARNING"),
        *("--host", stack.url("shop"), "--html", str(report)),
        *(("--users", str(rate)) if rate else ()),
        *(("--run-time", str(math.ceil(duration))) if duration else ()),
        *(for_locust or ()),
    ]
    print(f"Sending {name} to {stack.url('shop')}. Ctrl-C ends it early.")
    print(f"Watch it at {stack.url('lab')}\n", flush=True)
    passed = _run_locust(file, options, stack.staff())
    if report.exists():
        print(f"Report: {report}")
    print("\nThe audit waits for the work in flight.", flush=True)
    verdict = audit.audit_of(stack)
    audit.show(verdict)
    raise Exit(audit.exit_code(verdict) if passed else 1)


def _run_locust(file: Path, options: list[str], staff: dict[str, str]) -> bool:
    """In a process of its own, since importing locust patches the standard library."""
    login = {"SHOP_STAFF_EMAIL": staff["email"], "SHOP_STAFF_PASSWORD": staff["password"]}
    locust = subprocess.Popen(
        [sys.executable, "-m", "locust", "-f", str(file), *options],
        env=os.environ | login,
        stdin=subprocess.DEVNULL,
    )
    # Locust gets Ctrl-C from the terminal too. Ignore it here, and let locust write its report.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: locust.send_signal(signal.SIGINT))
    try:
        return locust.wait() == 0
    finally:
        signal.signal(signal.SIGINT, before)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
