"""Client-side balancing: round robin, with passive ejection.

The registry takes seconds to notice a dead instance, and never notices one that is alive but
failing. So an instance that fails a few calls in a row is ejected until a probe succeeds. The
last one is never ejected: a doubtful instance is better than none.
"""

import math
from typing import Generic, Protocol, TypeVar


class Endpoint(Protocol):
    failures: int  # in a row

    def connected(self) -> bool: ...


E = TypeVar("E", bound=Endpoint)


class Balancer(Generic[E]):
    def __init__(self) -> None:
        self.endpoints: list[E] = []
        self._turn = 0

    def pick(self, eject_after: float, avoid: E | None = None) -> E:
        """Choose the next instance. A retry passes the one that just failed as `avoid`."""
        if len(self.endpoints) == 1:
            return self.endpoints[0]
        choices = [each for each in self.endpoints if each is not avoid]
        if eject_after != math.inf:
            usable = [each for each in choices if each.failures < eject_after and each.connected()]
            choices = usable or [min(choices, key=lambda e: (not e.connected(), e.failures))]
        self._turn += 1
        return choices[self._turn % len(choices)]

    def ejected(self, eject_after: float) -> list[E]:
        if len(self.endpoints) == 1:
            return []
        return [each for each in self.endpoints if each.failures >= eject_after]
