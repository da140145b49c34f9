"""Commands for the events that a consumer gave up on."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any
from uuid import UUID

from typer import Argument, Exit, Option, Typer

from shop_chassis.errors import Unavailable
from shop_chassis.redis_client import open_redis
from shop_ops.cli.running import AsJson
from shop_ops.errors import ShopError
from shop_ops.stack import Stack

if TYPE_CHECKING:
    from shop_ops.dead_letters import Action, Outcome, Table

commands = Typer()
letters = Typer(help="List, replay or discard the events that a consumer gave up on.")
commands.add_typer(letters, name="dead-letters", no_args_is_help=True)

Consumer = Annotated[str | None, Option(help="Only this service's letters.")]
EventId = Annotated[UUID | None, Argument(help="As `list` prints it.")]
Everything = Annotated[bool, Option("--all", help="Every dead letter.")]


@letters.command("list")
def list_(
    consumer: Consumer = None,
    limit: Annotated[int, Option(min=1, max=100_000)] = 50,
    discarded: Annotated[bool, Option("--discarded", help="Those that were discarded.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the dead letters, newest event first."""
    from shop_ops import dead_letters

    table: Table = "discarded_letters" if discarded else "dead_letters"

    async def read() -> tuple[list[dead_letters.DeadLetter], int]:
        async with _reading(Stack(), consumer, table) as (connection, among):
            found = await dead_letters.find(connection, among, limit, table=table)
            return found, await dead_letters.count(connection, among, table)

    found, total = asyncio.run(read())
    if as_json:
        print(json.dumps([asdict(each) for each in found], indent=2, default=datetime.isoformat))
        return
    for each in found:
        print(f"{each.id}  {each.consumer}  {each.type}  {each.failed_at:%Y-%m-%d %H:%M:%S} UTC")
        print("    " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in each.error))
    if not found:
        print(f"There are no {'discarded' if discarded else 'dead'} letters.")
    elif total > len(found):
        print(f"There are at least {total - len(found):,} more. Raise --limit to see them.")


@letters.command()
def replay(
    event_id: EventId = None, everything: Everything = False, consumer: Consumer = None
) -> None:
    """Offer letters to their consumers again. Exits with 1 unless all are applied."""
    _resolve("replay", "applied", event_id, everything, consumer)


@letters.command()
def discard(
    event_id: EventId = None, everything: Everything = False, consumer: Consumer = None
) -> None:
    """Give letters up for good, and record that for the audit. Exits with 1 unless all are."""
    _resolve("discard", "discarded", event_id, everything, consumer)


def _resolve(
    action: "Action",
    wanted: "Outcome",
    event_id: UUID | None,
    everything: bool,
    consumer: str | None,
) -> None:
    from shop_ops import dead_letters

    if bool(event_id) == everything:
        raise ShopError("Give either an event's id or --all.")
    stack = Stack()

    async def send() -> dict[dead_letters.DeadLetter, dead_letters.Outcome]:
        async with _reading(stack, consumer) as (connection, among):
            found = await dead_letters.find(connection, among, None, event_id)
            if event_id and not found:
                raise ShopError(f"{event_id} is no dead letter. See `shop dead-letters list`.")
            async with open_redis(stack.redis_url(), None, timeout=2) as redis:
                wait = 5 + len(found) / 100
                return await dead_letters.resolve(connection, redis, action, found, wait)

    try:
        outcomes = asyncio.run(send())
    except Unavailable:
        raise ShopError("Redis does not answer, and the letters are kept. Start it.") from None
    tally = Counter((letter.consumer, outcome) for letter, outcome in outcomes.items())
    for (name, outcome), number in sorted(tally.items()):
        print(f"{name}: {number:,} {outcome}" + f" until {name} reads" * (outcome == "waiting"))
    if not outcomes:
        print("There are no dead letters.")
    if set(outcomes.values()) - {wanted}:
        raise Exit(1)


@asynccontextmanager
async def _reading(
    stack: Stack, consumer: str | None, table: "Table" = "dead_letters"
) -> AsyncIterator[tuple[Any, list[str]]]:
    from shop_ops import dead_letters

    try:
        async with dead_letters.connected(stack.database_url()) as connection:
            among = await dead_letters.consumers(connection, table)
            if consumer and consumer not in among:
                raise ShopError(
                    f"There is no consumer {consumer!r}. Name one of: {', '.join(among)}."
                )
            yield connection, [consumer] if consumer else among
    except dead_letters.UNREADABLE:
        raise ShopError("Postgres does not answer. `shop start postgres` brings it back.") from None
