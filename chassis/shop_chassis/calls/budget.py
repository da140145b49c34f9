"""A retry budget: retries may add only a set share to the traffic.

Every item sent for the first time earns a fraction of a retry. Savings are capped, so a long
calm cannot pay for a storm, and one retry a second is free, so a quiet caller can still recover.
"""

import math
from time import monotonic

from shop_chassis.bucket import Clock, TokenBucket

FREE_PER_SECOND = 1
SAVINGS = 100  # enough for everything in flight when one instance dies


class RetryBudget:
    def __init__(self, clock: Clock = monotonic) -> None:
        self._bucket = TokenBucket(clock)

    def earn(self, items: int, share: float) -> None:
        self._bucket.spend(-items * share)

    def spend(self, items: int, share: float) -> bool:
        """A batch is retried whole or not at all, and may leave the budget in debt."""
        if share == math.inf:
            return True
        if share == 0 or self._bucket.level(FREE_PER_SECOND, SAVINGS) < 1:
            return False
        self._bucket.spend(items)
        return True
