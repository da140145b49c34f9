"""A circuit breaker: stop calling what keeps failing, so that callers fail fast and it can recover.

    closed ──most recent tries failed──▶ open ──cool-off──▶ half open
       ▲                                  ▲──a probe fails──────┤
       └──────────────────a probe succeeds──────────────────────┘

It judges a whole dependency. `balancer.py` deals with one bad instance among good ones.
"""

from collections import deque
from enum import IntEnum
from time import monotonic

from shop_chassis.bucket import Clock
from shop_chassis.policy import CallRules

WINDOW_TRIES, WINDOW_SECONDS, MIN_TRIES = 20, 10, 6


class State(IntEnum):
    CLOSED = 0
    HALF_OPEN = 1
    OPEN = 2


class Breaker:
    def __init__(self, clock: Clock = monotonic) -> None:
        self.state = State.CLOSED
        self._clock = clock
        self._recent: deque[tuple[float, bool]] = deque(maxlen=WINDOW_TRIES)
        self._changed_at = 0.0
        self._probes = 0

    def reported_state(self, rules: CallRules) -> State:
        """The state that a call would meet now. `state` itself changes only when one comes."""
        if not rules.breaker:
            return State.CLOSED
        if self.state is State.OPEN and self._cooled_off(rules):
            return State.HALF_OPEN
        return self.state

    def admit(self, rules: CallRules) -> bool:
        if not rules.breaker:
            self.state = State.CLOSED
        if self.state is State.CLOSED:
            return True
        # Each cool-off allows a few probes, so that one which hangs cannot block calls for good.
        if self._cooled_off(rules):
            self._transition(State.HALF_OPEN)
        if self.state is State.OPEN or self._probes >= rules.breaker_probes:
            return False
        self._probes += 1
        return True

    def record(self, ok: bool, rules: CallRules) -> None:
        if self.state is State.HALF_OPEN:
            self._transition(State.CLOSED if ok else State.OPEN)
        elif self.state is State.CLOSED and rules.breaker:
            now = self._clock()
            self._recent.append((now, ok))
            if not ok:
                tries = [good for at, good in self._recent if now - at <= WINDOW_SECONDS]
                failing = tries.count(False) / len(tries) >= rules.breaker_threshold
                if failing and len(tries) >= MIN_TRIES:
                    self._transition(State.OPEN)

    def _cooled_off(self, rules: CallRules) -> bool:
        return self._clock() - self._changed_at >= rules.breaker_cool_off

    def _transition(self, state: State) -> None:
        self.state = state
        self._changed_at = self._clock()
        self._probes = 0
        self._recent.clear()
