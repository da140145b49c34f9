"""`shop audit`."""

import asyncio
import json
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer

from shop_ops import policies
from shop_ops.cli.running import AsJson
from shop_ops.errors import ShopError
from shop_ops.stack import Stack

if TYPE_CHECKING:
    from shop_ops.audit import Report

commands = Typer()


@commands.command()
def audit(
    as_json: AsJson = False,
    wait: Annotated[float, Option(min=0, help="Seconds to wait for work in flight.")] = 45,
) -> None:
    """Check that no order, charge, unit or event was lost. Exit 1 on a breach, 2 if unfinished."""
    report = audit_of(Stack(), wait)
    if as_json:
        print(json.dumps({"ok": report.ok, **asdict(report)}, indent=2))
    else:
        show(report)
    raise Exit(exit_code(report))


def audit_of(stack: Stack, wait: float = 45) -> "Report":
    from shop_ops.audit import Report, audit

    policy = policies.default()
    with suppress(ShopError):
        policy = stack.control.switches.policy()
    try:
        url = stack.database_url()
    except ShopError as error:
        return Report(unfinished=str(error))
    return asyncio.run(audit(url, wait, policies.longest_expiry(policy)))


def exit_code(report: "Report") -> int:
    if report.breaches:
        return 1
    return 0 if report.finished else 2


def show(report: "Report") -> None:
    for invariant in report.checked:
        details = [each.detail for each in report.breaches if each.invariant == invariant]
        print(f"{'BREACH' if details else 'ok':6}  {invariant}")
        for detail in details:
            print(f"{'':10}{detail}")
    for item in report.in_flight:
        print(f"{'waits':6}  {item}")
    orders = ", ".join(f"{count:,} {status}" for status, count in report.orders.items())
    if report.unfinished:
        why = report.unfinished.removesuffix(".")
        print(f"The audit could not finish. {why}. `shop status` shows what is down.")
    elif report.ok:
        print(f"\nNothing was lost. Orders: {orders or 'none yet'}.")
    if report.discarded:
        print(f"Discarded events: {report.discarded:,}. See `shop dead-letters list --discarded`.")
