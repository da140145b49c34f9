"""`shop capacity`."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Option, Typer

from shop_lab.capacity import BUSY, Usage, plan
from shop_ops import project
from shop_ops.cli.running import AsJson
from shop_ops.errors import ShopError
from shop_ops.home import Home

commands = Typer()

DEFAULT = Usage()


@commands.command()
def capacity(
    daily_users: Annotated[int, Option(min=1, max=10**10)],
    requests_per_user: Annotated[float, Option(min=1, max=10**4)] = DEFAULT.requests_per_user,
    orders_per_user: Annotated[float, Option(min=0, max=100)] = DEFAULT.orders_per_user,
    peak_factor: Annotated[float, Option(min=1, max=1000)] = DEFAULT.peak_factor,
    as_json: AsJson = False,
) -> None:
    """Estimate what a number of daily users needs, from the costs that `shop bench` measured."""
    from shop_chassis.settings import Settings

    # Written with `not` so that it also refuses nan, which passes each option's min and max.
    if not (orders_per_user <= requests_per_user and peak_factor >= 1):
        raise ShopError("Give numbers, and no more orders than requests for each user.")
    own = Home().path / "bench/last.json"
    source = own if own.exists() else project.ROOT / "deploy/bench.json"
    usage = Usage(requests_per_user, orders_per_user, peak_factor)
    needs = plan(daily_users, usage, json.loads(source.read_bytes()), Settings().pool_size)
    if as_json:
        print(json.dumps({**asdict(usage), **asdict(needs), "costs": str(source)}, indent=2))
        return
    print(
        f"{daily_users:,} users a day, each with {requests_per_user:g} requests and "
        f"{orders_per_user:g} orders, peaking at {peak_factor:g} times the average:\n\n"
        f"  requests     {needs.peak_requests:,.1f} a second\n"
        f"  orders       {needs.peak_orders:,.2f} a second\n"
        f"  SQL          {needs.peak_sql:,.1f} statements or transactions a second\n"
        f"  connections  {needs.busy_connections:,.2f} busy on average, "
        f"and up to {needs.pooled_connections:,} in the pools\n"
        f"  storage      {needs.gigabytes_a_year:,.2f} GB a year\n"
        f"  CPU          {sum(needs.cores.values()):,.2f} cores\n\n"
        f"  {'':14}cores  instances, each {BUSY:.0%} busy at most"
    )
    for name, cores in needs.cores.items():
        print(f"  {name:12}{cores:7.2f}  {needs.instances.get(name, '')}")
    advice = "" if source == own else " Run `shop bench` to use this machine's."
    print(f"\nCosts are from {source}.{advice}")
