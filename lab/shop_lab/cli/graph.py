"""`shop graph`: what each kind of request depends on, from the lab's recent traces."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Any

from typer import Argument, Option, Typer

from shop_lab import call_graph
from shop_lab.call_graph import Step
from shop_ops.cli.running import AsJson
from shop_ops.errors import ShopError
from shop_ops.stack import Stack

commands = Typer()


@commands.command()
def graph(
    route: Annotated[str, Argument(help="Only requests with this in their name.")] = "",
    availability: Annotated[
        float, Option(min=0, max=100, help="Assumed for each part, in percent.")
    ] = 99.9,
    as_json: AsJson = False,
) -> None:
    """Print the calls that each kind of request makes, their depth and their availability."""
    kinds = list(_traced(Stack().url("lab"), route))
    if not kinds:
        raise ShopError(
            f"No recent trace{f' matches {route!r}' if route else ' is complete'}. "
            "Browse the shop or run `make load`, then ask again."
        )
    rows = [_figures(samples, availability / 100) for samples in kinds]
    if as_json:
        print(json.dumps(rows, indent=2, default=vars))
        return
    for row in rows:
        print(row["request"], *_branches(row["tree"].steps, ""), "", sep="\n")
    width = max(len(row["request"]) for row in rows)
    print(f"{'request':{width}}  traces  calls  queued  depth  parts  available  if unqueued")
    for row in rows:
        calls = "-".join(map(str, sorted({row["fewest_calls"], row["calls"]})))
        print(
            f"{row['request']:{width}}  {row['traces']:6}  {calls:>5}  {row['queued_calls']:6}  "
            f"{row['depth']:5}  {len(row['parts']):5}  {row['availability']:9.3%}  "
            f"{row['availability_unqueued']:11.3%}"
        )
    print(
        f"\nAvailability is {availability:g}% for each part that the answer calls, multiplied. "
        "That is the figure\nwith no fallback and no cache. "
        "The last column is what it would be if the queued work could not wait."
    )


def _traced(lab_url: str, route: str) -> Iterator[list[Step]]:
    import httpx

    try:
        with httpx.Client(base_url=lab_url, trust_env=False) as lab:
            for kind in lab.get("/api/samples").raise_for_status().json():
                if route.lower() in kind.lower() and kind[:1] != "(":  # "(" marks no route
                    traces = lab.get("/api/samples", params={"kind": kind}).json()
                    if roots := [
                        root for each in traces if (root := call_graph.read(each["spans"]))
                    ]:
                        yield roots
    except httpx.HTTPError:
        raise ShopError(
            "The lab, which holds the traces, does not answer. Run `shop up`."
        ) from None


def _figures(samples: list[Step], each: float) -> dict[str, Any]:
    """A cache hides calls, so the tree shown is that of the trace that reached the most parts."""
    fullest = max(samples, key=lambda root: (len(root.parts()), root.calls()))
    parts = set().union(*(root.parts(queued=False) for root in samples))
    calls = [root.calls(queued=False) for root in samples]
    return {
        "request": fullest.name,
        "traces": len(samples),
        "calls": max(calls),
        "fewest_calls": min(calls),
        "queued_calls": fullest.calls() - fullest.calls(queued=False),
        "depth": max(root.depth() for root in samples),
        "parts": sorted(parts),
        "availability": each ** len(parts),
        "availability_unqueued": each ** len(parts | fullest.parts()),
        "tree": fullest,
    }


def _branches(steps: list[Step], indent: str) -> Iterator[str]:
    runs = [(step, len(list(same))) for step, same in groupby(steps)]
    for place, (step, times) in enumerate(runs, 1):
        fork, stem = ("└─ ", "   ") if place == len(runs) else ("├─ ", "│  ")
        name = step.name if step.is_call else f"queued, in {step.part}: {step.name}"
        yield indent + fork + name + f" ×{times}" * (times > 1)
        yield from _branches(step.steps, indent + stem)
