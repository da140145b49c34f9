"""Client-side load balancing: round robin, with passive ejection (outlier detection).

The registry takes seconds to notice a dead instance, and never notices one that is alive but
failing. So the caller counts consecutive failures, in two ways:

- An instance that does not answer is ejected until a health probe succeeds.
- An instance on which one method keeps failing is ejected for that method. A probe says nothing
  about that, so only a real call brings it back: a trial, sent with exponential backoff.

The last instance is never ejected: a doubtful one is better than none. A caller that has
somewhere else to go sets `ejects_last`, and asks `can_take` before each call.

gRPC's own `round_robin` cannot eject for one method, or send a retry to a different instance.
"""

import math
from dataclasses import dataclass
from time import monotonic
from typing import Generic, Protocol, TypeVar

from shop_chassis.bucket import Clock

FIRST_WAIT, MAX_WAIT = 1.0, 30.0  # seconds between trials
# A trial that fails is retried on another instance, but only an idempotent call can be.
WAIT_IF_NOT_IDEMPOTENT = 300.0


@dataclass(slots=True)
class Streak:
    """The consecutive failures of one method on one instance."""

    failures: int = 0
    tried_at: float = 0
    wait: float = FIRST_WAIT


class Endpoint(Protocol):
    failures: int  # consecutive calls that it did not answer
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
        if not self._ejectable():
            return self.endpoints[0]
        choices = [each for each in self.endpoints if each is not avoid]
        if eject_after != math.inf:
            usable = self.usable(method, eject_after, avoid)
            if not idempotent:
                usable = self._without_failures(usable, eject_after) or usable
            if avoid is not None:  # a new instance may be broken too, and this may be the last try
                usable = [each for each in usable if method in each.proven] or usable
            elif trial := self._due_for_trial(method, eject_after, idempotent):
                streak = trial.streaks[method]
                streak.tried_at, streak.wait = self._clock(), min(2 * streak.wait, MAX_WAIT)
                return trial
            choices = usable or [
                min(choices, key=lambda e: (not e.connected(), e.failures, _failures(e, method)))
            ]
        self._turn += 1
        return choices[self._turn % len(choices)]

    def can_take(self, method: str, eject_after: float, *, idempotent: bool) -> bool:
        """Whether `pick` would find a healthy instance, or one that is due for a trial."""
        usable = self.usable(method, eject_after, None)
        if not idempotent:
            usable = self._without_failures(usable, eject_after)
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

    def undo_failure(self, endpoint: E, method: str) -> None:
        """Take back a failure that turned out to be the request's fault."""
        if streak := endpoint.streaks.get(method):
            streak.failures = max(0, streak.failures - 1)

    def unresponsive(self, eject_after: float) -> list[E]:
        """The ejected instances that a health probe can bring back."""
        return [each for each in self._ejectable() if each.failures >= eject_after]

    def ejected(self, eject_after: float) -> list[E]:
        """The instances that are ejected for some methods or for all."""
        return [
            each
            for each in self._ejectable()
            if each.failures >= eject_after
            or any(self._backing_off(s, s.wait, eject_after) for s in each.streaks.values())
        ]

    def _ejectable(self) -> list[E]:
        return self.endpoints if len(self.endpoints) > 1 or self.ejects_last else []

    def _due_for_trial(self, method: str, eject_after: float, idempotent: bool) -> E | None:
        for each in self.endpoints:
            streak = each.streaks.get(method)
            if streak and streak.failures >= eject_after > each.failures and each.connected():
                wait = streak.wait if idempotent else WAIT_IF_NOT_IDEMPOTENT
                if not self._backing_off(streak, wait, eject_after):
                    return each
        return None

    def _without_failures(self, endpoints: list[E], eject_after: float) -> list[E]:
        """A call that gets only one try avoids an instance that fails any method."""
        return [
            each
            for each in endpoints
            if not any(self._backing_off(s, MAX_WAIT, eject_after) for s in each.streaks.values())
        ]

    def _backing_off(self, streak: Streak, wait: float, eject_after: float) -> bool:
        return streak.failures >= eject_after and self._clock() - streak.tried_at < wait


def _failures(endpoint: Endpoint, method: str) -> int:
    streak = endpoint.streaks.get(method)
    return streak.failures if streak else 0
