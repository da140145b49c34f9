import asyncio
from contextlib import suppress

import pytest

from shop_chassis import deadline
from shop_chassis.calls.breaker import MIN_TRIES, Breaker, State
from shop_chassis.calls.dependency import is_retry
from shop_chassis.calls.retry import MAX_SAVED, RetryBudget
from shop_chassis.errors import Invalid, Unavailable
from shop_chassis.ratelimit import RateLimiter


class Callee:
    def __init__(self, *answers):
        self.answers = list(answers)
        self.timeouts = []

    async def __call__(self, timeout):
        self.timeouts.append(timeout)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, Exception):
            raise answer
        return answer


DOWN = Unavailable("pricing", "down")


async def test_a_failed_idempotent_call_is_tried_once_more(dependency):
    callee = Callee(DOWN, "price")
    assert await dependency().call("Get", callee, idempotent=True) == "price"


@pytest.mark.parametrize(
    ("failure", "idempotent"),
    [
        (DOWN, False),
        (Unavailable("postgres", "down", retryable=False), True),
        (Invalid("x", "x"), True),
    ],
    ids=["not idempotent", "passed up from below", "refused"],
)
async def test_other_failures_are_not_retried(dependency, failure, idempotent):
    callee = Callee(failure, "price")
    with pytest.raises(type(failure)):
        await dependency().call("Get", callee, idempotent=idempotent)
    assert len(callee.timeouts) == 1


async def test_a_try_gets_no_more_time_than_its_request_has_left(dependency):
    callee = Callee("price")
    with deadline.within(0.2), deadline.within(60):
        await dependency().call("Get", callee, idempotent=True)
    assert callee.timeouts[0] <= 0.2


async def test_expired_work_is_not_started(dependency):
    callee = Callee("price")
    with deadline.within(-1), pytest.raises(Unavailable, match="deadline"):
        await dependency().call("Get", callee, idempotent=True)
    assert callee.timeouts == []


async def test_retries_add_a_tenth_to_the_traffic_of_a_failing_service(dependency):
    pricing, callee, calls = dependency(breaker=False), Callee(DOWN), 5000
    for _ in range(calls):
        with suppress(Unavailable):
            await pricing.call("Get", callee, idempotent=True)
    assert calls * 1.1 <= len(callee.timeouts) <= calls * 1.1 + MAX_SAVED + 10


async def test_later_attempts_of_a_saga_draw_on_the_same_budget(dependency):
    pricing, callee = dependency(breaker=False, attempts=1), Callee(DOWN)
    is_retry.set(True)
    for _ in range(1000):
        with suppress(Unavailable):
            await pricing.call("Get", callee, idempotent=True)
    assert len(callee.timeouts) <= MAX_SAVED + 10


def test_a_spent_budget_still_allows_one_retry_a_second(clock):
    budget = RetryBudget(clock)
    assert budget.spend(MAX_SAVED, 0.1)
    assert not budget.spend(1, 0.1)
    clock.now += 1
    assert [budget.spend(1, 0.1), budget.spend(1, 0.1)] == [True, False]


async def test_refusals_never_open_the_breaker(dependency):
    pricing, callee = dependency(), Callee(Invalid("bad", "bad"))
    for _ in range(50):
        with pytest.raises(Invalid):
            await pricing.call("Get", callee, idempotent=True)
    assert len(callee.timeouts) == 50


def test_a_breaker_opens_then_admits_a_few_probes_then_closes(dependency, clock):
    rules, breaker = dependency().rules, Breaker(clock)
    for _ in range(MIN_TRIES):
        assert breaker.admit(rules)
        breaker.record(False, rules)
    assert not breaker.admit(rules)

    clock.now += rules.breaker_cool_off
    assert sum(breaker.admit(rules) for _ in range(50)) == rules.breaker_probes
    breaker.record(False, rules)
    assert breaker.state is State.OPEN

    clock.now += rules.breaker_cool_off
    assert breaker.admit(rules)
    breaker.record(True, rules)
    assert all(breaker.admit(rules) for _ in range(50))


def test_a_breaker_that_nobody_calls_is_not_reported_open_for_good(dependency, clock):
    rules, breaker = dependency().rules, Breaker(clock)
    for _ in range(MIN_TRIES):
        breaker.record(False, rules)
    assert breaker.reported_state(rules) is State.OPEN
    assert breaker.reported_state(dependency(breaker=False).rules) is State.CLOSED

    clock.now += rules.breaker_cool_off
    assert breaker.reported_state(rules) is State.HALF_OPEN


async def test_a_full_bulkhead_refuses_at_once_and_frees_its_slots(dependency):
    pricing, answer = dependency(bulkhead=2), asyncio.Event()

    def call():
        return pricing.call("Get", lambda _: answer.wait(), idempotent=True)

    slow = asyncio.gather(call(), call())
    await asyncio.sleep(0)
    with pytest.raises(Unavailable, match="bulkhead"):
        await call()
    answer.set()
    await slow
    assert await call()


def test_each_customer_has_a_rate_of_their_own(clock):
    limiter = RateLimiter(clock)

    def allowed(customer):
        return sum(limiter.allow(customer, rate=5, burst=20) for _ in range(100))

    assert [allowed("a"), allowed("a"), allowed("b")] == [20, 0, 20]
    clock.now += 1
    assert allowed("a") == 5
