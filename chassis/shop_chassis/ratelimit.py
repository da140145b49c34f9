"""A rate limit for each key, such as a user: a token bucket, which the `limits` package lacks.

It counts in this process's memory, so it costs no round trip and works while Redis is down.
The limit of that: n replicas together allow n times the rate.
"""

import math
from collections import OrderedDict
from time import monotonic

from shop_chassis.bucket import Clock, TokenBucket

MAX_KEYS = 20_000


class RateLimiter:
    def __init__(self, clock: Clock = monotonic) -> None:
        self._clock = clock
        self._buckets: OrderedDict[str, TokenBucket] = OrderedDict()

    def allow(self, key: str, *, rate: float, burst: float) -> bool:
        if rate == math.inf:
            return True
        bucket = self._buckets.pop(key, None) or TokenBucket(self._clock)
        self._buckets[key] = bucket
        if len(self._buckets) > MAX_KEYS:
            self._buckets.popitem(last=False)
        return bucket.take(rate, burst)
