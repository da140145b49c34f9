"""Read the services' own metrics, for what their callers cannot see."""

from collections.abc import Iterable, Mapping
from contextlib import closing

from shop_lab.traffic.client import Client
from shop_ops.errors import ShopError

Labels = dict[str, str]
Row = tuple[str, Labels, float]  # of /metrics.json


async def scrape(probe_url: str, timeout: float = 10) -> list[Row]:
    with closing(Client(probe_url, timeout)) as client:
        reply = await client.send("GET", "/metrics.json")
    if reply.status != 200:
        raise ShopError(f"{probe_url}/metrics.json got {reply.status or 'no answer'}.")
    return list(reply.json())


def total(rows: Iterable[Row], metric: str, labels: Mapping[str, str]) -> float:
    return sum(
        value for name, has, value in rows if name == metric and labels.items() <= has.items()
    )
