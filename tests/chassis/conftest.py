from types import SimpleNamespace

import pytest

from shop_chassis.calls.dependency import Dependency
from shop_chassis.faults import Faults
from shop_ops import policies


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def dependency():
    """Makes order's view of pricing, under the default policy with some rules changed."""

    def make(cache=None, callee="pricing", **rules):
        changes = {f"calls.any.any.{k}": v for k, v in ({"backoff": "0ms"} | rules).items()}
        changes |= {f"cache.{k}": v for k, v in (cache or {}).items()}
        policy = policies.load(policies.changed(policies.default(), changes))
        control = SimpleNamespace(policy=policy, faults=Faults("order", "order-1"))
        return Dependency("order", callee, control)

    return make
