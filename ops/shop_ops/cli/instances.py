"""Commands that stop, start, replace, scale and extract instances."""

from typing import Annotated

from typer import Argument, Option, Typer

from shop_ops.stack import Stack

commands = Typer()

Name = Annotated[
    str, Argument(help="A service, gateway, provider, postgres, redis, or one instance (order-1).")
]


@commands.command()
def kill(name: Name) -> None:
    """Send SIGKILL. It stays dead until started."""
    Stack().instances.kill(name)
    print(f"Killed {name}. `shop start {name}` brings it back.")


@commands.command()
def start(name: Name) -> None:
    """Start what is killed, frozen or drained, and wait until it is ready."""
    Stack().instances.start(name)
    print(f"{name} is ready.")


@commands.command()
def freeze(name: Name) -> None:
    """Pause it with its connections open, which is harder on callers than a kill."""
    Stack().instances.freeze(name)
    print(f"Froze {name}. `shop thaw {name}` lets it carry on.")


@commands.command()
def thaw(name: Name) -> None:
    """Let a frozen instance carry on."""
    Stack().instances.thaw(name)
    print(f"Thawed {name}.")


@commands.command()
def drain(name: Name) -> None:
    """Turn it unready, so that traffic goes to its other replicas."""
    Stack().instances.drain(name)
    print(f"Drained {name}. `shop start {name}` undoes that.")


@commands.command()
def roll(name: Name) -> None:
    """Replace instances with the current code, one at a time."""
    Stack().instances.roll(name)
    print(f"Rolled {name}.")


@commands.command()
def scale(name: Name, replicas: int) -> None:
    """Change the number of replicas."""
    Stack().instances.scale(name, replicas)
    print(f"{name} has {replicas} replica{'s' * (replicas > 1)}.")


@commands.command()
def extract(
    name: Annotated[str, Argument(help="A service that calls no other, such as review.")],
    percent: Annotated[int, Argument(min=0, max=100, help="Of its calls. 0 takes them back.")],
) -> None:
    """Run a service beside the monolith, and send it a share of the calls."""
    Stack().instances.extract(name, percent / 100)
    print(f"{percent}% of the calls to {name} leave the monolith.")


@commands.command()
def heal(
    restock: Annotated[bool, Option("--restock", help="Also refill the seed products.")] = False,
) -> None:
    """Clear faults, restore the default policy, and start and thaw everything."""
    stack = Stack()
    stack.instances.heal()
    if restock:
        from shop_ops.bootstrap import seed

        seed.restock(stack.url("shop"), stack.staff())
    print("Everything is running, under the default policy.")
