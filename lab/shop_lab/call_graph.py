"""Who calls whom to answer one request, read from its trace.

Work that is picked up from a queue or an event is `queued`: the request is accepted even while
the parts that do that work are down.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Span = dict[str, Any]  # as the lab's /api/traces/ID gives it


@dataclass
class Step:
    name: str
    part: str  # the part that does the work
    is_call: bool  # false for the request itself, and for queued work
    steps: list["Step"] = field(default_factory=list)

    def walk(self, *, queued: bool = True) -> Iterator["Step"]:
        yield self
        for step in self.steps:
            if queued or step.is_call:
                yield from step.walk(queued=queued)

    def calls(self, *, queued: bool = True) -> int:
        return sum(step.is_call for step in self.walk(queued=queued))

    def depth(self) -> int:
        """The longest chain of calls, each waiting for the next."""
        return max(step.chain() for step in self.walk())

    def chain(self) -> int:
        return self.is_call + max((step.chain() for step in self.steps if step.is_call), default=0)

    def parts(self, *, queued: bool = True) -> set[str]:
        return {"edge"} | {step.part for step in self.walk(queued=queued)}


def read(spans: list[Span]) -> Step | None:
    """The trace as a tree, or None if some spans are missing."""
    ids = {span["id"] for span in spans}
    below: defaultdict[str | None, list[Span]] = defaultdict(list)
    for span in spans:
        below[span["parent"] if span["parent"] in ids else None].append(span)
    if len(below[None]) != 1:
        return None

    def steps_under(parent: Span) -> Iterator[Step]:
        for span in below.pop(parent["id"], ()):
            inner = list(steps_under(span))
            if span["kind"] == "client":
                callee = re.split(r"[./ ]", span["name"])[0]
                yield Step(span["name"], callee, True, inner)
            elif span["kind"] == "consumer":
                yield Step(span["name"], span["service"], False, inner)
            else:
                yield from inner

    (root,) = below[None]
    return Step(root["name"], root["service"], False, list(steps_under(root)))
