"""`shop fault`."""

import time
from typing import Annotated

from typer import BadParameter, Option, Typer

from shop_chassis.faults import Fault
from shop_chassis.policy import seconds
from shop_lab.faults import inject
from shop_ops.cli.instances import Name
from shop_ops.errors import ShopError
from shop_ops.stack import Stack

commands = Typer()


def parse_duration(text: str) -> float:
    try:
        return seconds(text)
    except ValueError as error:
        raise BadParameter(str(error)) from None


@commands.command()
def fault(
    name: Name,
    delay: Annotated[
        float | None, Option(parser=parse_duration, metavar="5s", help="Slow it.")
    ] = None,
    error: Annotated[bool, Option("--error", help="Fail without doing the work.")] = False,
    drop_reply: Annotated[bool, Option("--drop-reply", help="Work, then lose the answer.")] = False,
    crash_at: Annotated[
        str | None, Option(metavar="after:STEP", help="Die once, before or after a commit or call.")
    ] = None,
    share: Annotated[float, Option(min=0, max=1, help="Of the requests.")] = 1,
    caller: Annotated[str | None, Option("--from", help="Only this caller's requests.")] = None,
    duration: Annotated[
        float | None,
        Option("--for", parser=parse_duration, metavar="30s", help="Default: until healed."),
    ] = None,
) -> None:
    """Inject a fault, and return once it is in force."""
    if not (delay or error or drop_reply or crash_at):
        raise ShopError("Say which fault: --delay 5s, --error, --drop-reply or --crash-at.")
    now = time.time()
    inject(
        Stack(),
        Fault(
            target=name,
            delay=delay or 0,
            error=error,
            drop_reply=drop_reply,
            crash_at=crash_at,
            share=share,
            caller=caller,
            since=now,
            until=None if duration is None else now + duration,
        ),
    )
    print(f"The fault on {name} is in force. `shop heal` clears it.")
