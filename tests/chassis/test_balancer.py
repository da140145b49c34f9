import math
from dataclasses import dataclass, field

import pytest

from shop_chassis.calls.balancer import MAX_WAIT, Balancer


@dataclass(eq=False)
class Endpoint:
    failures: int = 0
    streaks: dict = field(default_factory=dict)
    proven: set = field(default_factory=set)

    def connected(self):
        return True


@pytest.fixture
def balancer(clock):
    balancer = Balancer(clock)
    balancer.endpoints = [Endpoint(), Endpoint()]
    return balancer


def picks(balancer, method="Get", eject_after=3, idempotent=True, avoid=None):
    return {
        balancer.pick(method, eject_after, idempotent=idempotent, avoid=avoid) for _ in range(10)
    }


def fail(balancer, endpoint, method="Get"):
    for _ in range(3):
        balancer.failed(endpoint, method)


def test_an_unresponsive_instance_is_ejected_but_never_the_last(balancer):
    good, bad = balancer.endpoints
    good.failures, bad.failures = 2, 3
    assert picks(balancer) == {good}
    assert picks(balancer, eject_after=math.inf) == {good, bad}
    good.failures = 5
    assert picks(balancer) == {bad}


def test_a_retry_goes_to_another_instance(balancer):
    first, second = balancer.endpoints
    assert picks(balancer, avoid=first) == {second}


def test_a_retry_prefers_an_instance_whose_latest_call_succeeded(balancer):
    balancer.endpoints.append(new := Endpoint())
    good, bad, _ = balancer.endpoints
    balancer.succeeded(good, "Get")
    assert picks(balancer, avoid=bad) == {good}
    assert picks(balancer) == {good, bad, new}
    balancer.failed(good, "Get")
    assert picks(balancer, avoid=bad) == {good, new}


def test_an_instance_is_ejected_for_the_method_that_fails(balancer):
    good, bad = balancer.endpoints
    fail(balancer, bad)
    assert balancer.ejected(3) == [bad]
    assert balancer.unresponsive(3) == [], "no probe can bring it back"
    assert picks(balancer) == {good}
    assert picks(balancer, "List") == {good, bad}
    assert picks(balancer, "SignUp", idempotent=False) == {good}


def test_trials_back_off_and_one_success_ends_them(balancer, clock):
    good, bad = balancer.endpoints
    fail(balancer, bad)
    trials = []
    for second in range(1, 100):
        clock.now += 1
        if bad in picks(balancer):
            trials.append(second)
            balancer.failed(bad, "Get")
    assert trials == [1, 3, 7, 15, 31, 61, 91]
    balancer.succeeded(bad, "Get")
    assert picks(balancer) == {good, bad}


def test_a_call_that_cannot_be_retried_is_spared_those_trials(balancer, clock):
    good, bad = balancer.endpoints
    fail(balancer, bad, "SignUp")
    clock.now += 2 * MAX_WAIT
    assert picks(balancer, "SignUp", idempotent=False) == {good}
