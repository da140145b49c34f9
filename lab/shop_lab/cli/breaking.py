"""Commands that break the shop, change its protections, and mend it."""

import sys
import time
from typing import Annotated

import yaml
from typer import Argument, BadParameter, Option, Typer

from shop_chassis.faults import Fault
from shop_chassis.policy import seconds
from shop_lab import fault_sites, policies
from shop_lab.errors import ShopError
from shop_lab.stack import Stack

commands = Typer()
policy = Typer(help="Show or change timeouts, retries and the other protections.")
commands.add_typer(policy, name="policy", no_args_is_help=True)

Name = Annotated[
    str, Argument(help="A service, gateway, provider, postgres, redis, or one instance (order-1).")
]


def parse_duration(text: str) -> float:
    try:
        return seconds(text)
    except ValueError as error:
        raise BadParameter(str(error)) from None


@commands.command()
def kill(name: Name) -> None:
    """Send SIGKILL. It stays dead until started."""
    Stack().kill(name)
    print(f"Killed {name}. `shop start {name}` brings it back.")


@commands.command()
def start(name: Name) -> None:
    """Start what is killed, frozen or drained, and wait until it is ready."""
    Stack().start(name)
    print(f"{name} is ready.")


@commands.command()
def freeze(name: Name) -> None:
    """Pause it with its connections open, which is harder on callers than a kill."""
    Stack().freeze(name)
    print(f"Froze {name}. `shop thaw {name}` lets it carry on.")


@commands.command()
def thaw(name: Name) -> None:
    """Let a frozen instance carry on."""
    Stack().thaw(name)
    print(f"Thawed {name}.")


@commands.command()
def drain(name: Name) -> None:
    """Turn it unready, so that traffic goes to its other replicas."""
    Stack().drain(name)
    print(f"Drained {name}. `shop start {name}` undoes that.")


@commands.command()
def roll(name: Name) -> None:
    """Replace instances with the current code, one at a time."""
    Stack().roll(name)
    print(f"Rolled {name}.")


@commands.command()
def scale(name: Name, replicas: int) -> None:
    """Change the number of replicas."""
    Stack().scale(name, replicas)
    print(f"{name} has {replicas} replica{'s' * (replicas > 1)}.")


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
    Stack().inject(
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
        )
    )
    print(f"The fault on {name} is in force. `shop heal` clears it.")


@commands.command()
def heal(
    restock: Annotated[bool, Option("--restock", help="Also refill the seed products.")] = False,
) -> None:
    """Clear faults, restore the default policy, and start and thaw everything."""
    stack = Stack()
    stack.heal()
    if restock:
        from shop_lab.setup import seed

        seed.restock(stack.url("shop"), stack.staff())
    print("Everything is running, under the default policy.")


@policy.command()
def show() -> None:
    """Print the policy in force. `shop policy use` takes the output back."""
    document = Stack().switches.policy()
    print(yaml.safe_dump(document, sort_keys=False).replace(": false", ": off"), end="")


@policy.command("set")
def set_(
    changes: Annotated[list[str], Argument(help="Such as calls.gateway.pricing.timeout=5s")],
) -> None:
    """Change some settings of the policy in force."""
    _report(Stack().change_policy(policies.parse_changes(changes)))


@policy.command()
def use(name: Annotated[str, Argument(help="naive, default, or a YAML file.")]) -> None:
    """Replace the policy."""
    Stack().use_policy(document := policies.named(name))
    _report(document)


def _report(document: policies.Document) -> None:
    for warning in *policies.warnings(document), *fault_sites.unused_hops(document):
        print(f"warning: {warning}", file=sys.stderr)
    print("The policy is in force.")
