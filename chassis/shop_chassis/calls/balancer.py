"""Client-side balancing: round robin, with passive ejection (outlier detection).

The registry takes seconds to notice a dead instance, and never notices one that is alive but
failing. So the caller counts failures in a row, in two ways:

- An instance that does not answer is ejected until a health probe succeeds.
- An instance on which one method keeps failing is ejected for that method. A probe says nothing
  about that, so only a real call brings it back: one trial now and then, ever more seldom.

The last instance is never ejected: a doubtful one is better than none. A caller that has
somewhere else to go sets `ejects_last`, and asks `can_take` before each call.
"""

import math
from dataclasses import dataclass
from time import monotonic
from typing import Generic, Protocol, TypeVar

from shop_chassis.bucket import Clock

FIRST_WAIT, LONGEST_WAIT = 1.0, 30.0  # seconds between trials
# A trial that fails is retried on another instance, but only an idempotent call can be.
WAIT_IF_NOT_IDEMPOTENT = 300.0


@dataclass(slots=True)
class Streak:
    """The failures in a row of one method on one instance."""

    failures: int = 0
    tried_at: float = 0
    wait: float = FIRST_WAIT


class Endpoint(Protocol):
    failures: int  # calls in a row that it did not answer
    streaks: dict[str, Streak]  # by method
    proven: set[str]  # the methods whose latest call succeeded

    def connected(self) -> bool: ...


E = TypeVar("E", bound=Endpoint)


class Balancer(Generic[E]):
    def __init__(self, clock: Clock = monotonic) -> None:
        self.endpoints: list[E] = []
        self.ejects_last = False
        self._clock = clock
        self._turn = 0

    def pick(
        self, method: str, eject_after: float, *, idempotent: bool, avoid: E | None = None
    ) -> E:
        """Choose the next instance. A retry passes the one that just failed as `avoid`."""
        if len(self.endpoints) == 1 and not self.ejects_last:
            return self.endpoints[0]
        choices = [each for each in self.endpoints if each is not avoid]
        if eject_after != math.inf:
            usable = self.usable(method, eject_after, avoid)
            if not idempotent:
                usable = self._trusted(usable, eject_after) or usable
            if avoid is not None:  # a new instance may be broken too, and this may be the last try
                usable = [each for each in usable if method in each.proven] or usable
            elif trial := self._due_for_trial(method, eject_after, idempotent):
                streak = trial.streaks[method]
                streak.tried_at, streak.wait = self._clock(), min(2 * streak.wait, LONGEST_WAIT)
                return trial
            choices = usable or [
                min(choices, key=lambda e: (not e.connected(), e.failures, _failures(e, method)))
            ]
        self._turn += 1
        return choices[self._turn % len(choices)]

    def can_take(self, method: str, eject_after: float, *, idempotent: bool) -> bool:
        """Whether `pick` would find an instance that is in order, or one that is due a trial."""
        usable = self.usable(method, eject_after, None)
        if not idempotent:
            usable = self._trusted(usable, eject_after)
        return bool(usable or self._due_for_trial(method, eject_after, idempotent))

    def usable(self, method: str, eject_after: float, avoid: E | None) -> list[E]:
        return [
            each
            for each in self.endpoints
            if each is not avoid
            and max(each.failures, _failures(each, method)) < eject_after
            and each.connected()
        ]

    def succeeded(self, endpoint: E, method: str) -> None:
        endpoint.streaks.pop(method, None)
        endpoint.proven.add(method)

    def failed(self, endpoint: E, method: str) -> None:
        endpoint.proven.discard(method)
        streak = endpoint.streaks.setdefault(method, Streak())
        streak.failures += 1
        streak.tried_at = self._clock()

    def excuse(self, endpoint: E, method: str) -> None:
        """Take back a failure that turned out to be the request's fault."""
        if streak := endpoint.streaks.get(method):
            streak.failures = max(0, streak.failures - 1)

    def silent(self, eject_after: float) -> list[E]:
        """Those that a probe can bring back."""
        if len(self.endpoints) == 1 and not self.ejects_last:
            return []
        return [each for each in self.endpoints if each.failures >= eject_after]

    def ejected(self, eject_after: float) -> list[E]:
        """Those that are kept from some calls."""
        if len(self.endpoints) == 1 and not self.ejects_last:
            return []
        return [
            each
            for each in self.endpoints
            if each.failures >= eject_after
            or any(self._waits(s, s.wait, eject_after) for s in each.streaks.values())
        ]

    def _due_for_trial(self, method: str, eject_after: float, idempotent: bool) -> E | None:
        for each in self.endpoints:
            streak = each.streaks.get(method)
            if streak and streak.failures >= eject_after > each.failures and each.connected():
                wait = streak.wait if idempotent else WAIT_IF_NOT_IDEMPOTENT
                if not self._waits(streak, wait, eject_after):
                    return each
        return None

    def _trusted(self, endpoints: list[E], eject_after: float) -> list[E]:
        """A call that gets only one try keeps away from an instance that fails any method."""
        return [
            each
            for each in endpoints
            if not any(self._waits(s, LONGEST_WAIT, eject_after) for s in each.streaks.values())
        ]

    def _waits(self, streak: Streak, wait: float, eject_after: float) -> bool:
        return streak.failures >= eject_after and self._clock() - streak.tried_at < wait


def _failures(endpoint: Endpoint, method: str) -> int:
    streak = endpoint.streaks.get(method)
    return streak.failures if streak else 0
