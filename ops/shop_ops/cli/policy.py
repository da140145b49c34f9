"""`shop policy`."""

import sys
from typing import Annotated

import yaml
from typer import Argument, Typer

from shop_ops import call_sites, policies
from shop_ops.stack import Stack

commands = Typer()
policy = Typer(help="Show or change timeouts, retries and the other protections.")
commands.add_typer(policy, name="policy", no_args_is_help=True)


@policy.command()
def show() -> None:
    """Print the policy in force. `shop policy use` takes the output back."""
    document = Stack().control.switches.policy()
    print(yaml.safe_dump(document, sort_keys=False).replace(": false", ": off"), end="")


@policy.command("set")
def set_(
    changes: Annotated[list[str], Argument(help="Such as calls.gateway.pricing.timeout=5s")],
) -> None:
    """Change some settings of the policy in force."""
    _report(Stack().control.change_policy(policies.parse_changes(changes)))


@policy.command()
def use(name: Annotated[str, Argument(help="naive, default, or a YAML file.")]) -> None:
    """Replace the policy."""
    Stack().control.use_policy(document := policies.named(name))
    _report(document)


def _report(document: policies.Document) -> None:
    for warning in *policies.warnings(document), *call_sites.unused_hops(document):
        print(f"warning: {warning}", file=sys.stderr)
    print("The policy is in force.")
