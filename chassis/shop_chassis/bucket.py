"""A token bucket: the arithmetic behind rate limits, budgets, pacing and sampling."""

from collections.abc import Callable
from time import monotonic

Clock = Callable[[], float]


class TokenBucket:
    """Starts full. The rate and size are arguments, since a policy may change them at any time."""

    __slots__ = ("_at", "_clock", "_spent")

    def __init__(self, clock: Clock = monotonic) -> None:
        self._clock = clock
        self._at = clock()
        self._spent = 0.0

    def level(self, rate: float, size: float) -> float:
        now = self._clock()
        self._spent = max(0.0, self._spent - (now - self._at) * rate)
        self._at = now
        return size - self._spent

    def spend(self, tokens: float) -> None:
        """Take tokens, going into debt if need be. A negative amount gives some back."""
        self._spent = max(0.0, self._spent + tokens)

    def take(self, rate: float, size: float) -> bool:
        if self.level(rate, size) < 1:
            return False
        self._spent += 1
        return True
