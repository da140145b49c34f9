"""The command that moves a service out of the monolith, and back."""

from typing import Annotated

from typer import Argument, Typer

from shop_ops.stack import Stack

commands = Typer()


@commands.command()
def extract(
    name: Annotated[str, Argument(help="A service that calls no other, such as review.")],
    percent: Annotated[int, Argument(min=0, max=100, help="Of its calls. 0 takes them back.")],
) -> None:
    """Run a service beside the monolith, and send it a share of the calls."""
    Stack().instances.extract(name, percent / 100)
    print(f"{percent}% of the calls to {name} leave the monolith.")
