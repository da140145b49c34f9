"""The one way to call another process. Each call passes through, in this order:

    deadline ▸ bulkhead ▸ (batch) ▸ retry ▸ circuit breaker ▸ load balancer ▸ timeout of one try

The first two apply to each call, and the rest to each batch. The transports (gRPC, HTTP, Redis)
supply the last two, and have their own retries switched off.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from time import monotonic
from typing import Generic, NoReturn, TypeVar

from opentelemetry.trace import SpanKind

from shop_chassis import deadline
from shop_chassis.batching import Coalescer, Item, Result, changed_nothing
from shop_chassis.calls.breaker import Breaker, State
from shop_chassis.calls.bulkhead import Bulkhead
from shop_chassis.calls.retry import Retry
from shop_chassis.control import Control
from shop_chassis.errors import InternalError, Refused, Unavailable
from shop_chassis.policy import CallRules
from shop_chassis.telemetry import metrics, tracing
from shop_chassis.telemetry.logs import Outage, warn_rate_limited

T = TypeVar("T")
Try = Callable[[float], Awaitable[T]]  # makes one try, within the given seconds

TIMED_OUT = "timed out"
# Seconds for which a callee counts as failing after a failed try. If that had no end, a spent
# budget would hold back a backlog of retries long after the callee has recovered.
FAILING_FOR = 2

# Set by a task that repeats work which failed before, such as a saga's later attempt.
# While the callee is failing, its calls count as retries and draw on the retry budget.
is_retry: ContextVar[bool] = ContextVar("is_retry", default=False)


class Dependency:
    def __init__(self, caller: str, callee: str, control: Control) -> None:
        self.caller = caller
        self.callee = callee
        self.control = control
        self._policy = control.policy
        self._rules = control.policy.call(caller, callee)
        self._bulkhead = Bulkhead()
        self._retry = Retry(caller, callee)
        self._breaker = Breaker()
        self._failing_until = 0.0
        self._outage = Outage(callee)
        self._seconds = metrics.call_seconds.labels(caller, callee)
        metrics.breaker_state.labels(caller, callee).set_function(
            lambda: self._breaker.reported_state(self.rules)
        )
        metrics.calls_in_flight.labels(caller, callee).set_function(self._bulkhead.in_use)

    @property
    def rules(self) -> CallRules:
        if self._policy is not self.control.policy:
            self._policy = self.control.policy
            self._rules = self._policy.call(self.caller, self.callee)
        return self._rules

    async def call(self, method: str, send: Try[T], *, idempotent: bool) -> T:
        with self.guard(method, 1):
            return await self.retry(method, send, 1, idempotent=idempotent)

    def fall_back(self, error: Unavailable) -> None:
        """Call before answering without this dependency. Re-raises if the policy forbids that."""
        if not self.rules.fallback:
            raise error
        metrics.fallbacks.labels(self.caller, self.callee).inc()

    @contextmanager
    def guard(self, method: str, items: int) -> Iterator[None]:
        """Apply the deadline and the bulkhead to one call, and open its span."""
        rules, budget = self.rules, self._retry.budget
        with deadline.within(rules.timeout), tracing.span(method, SpanKind.CLIENT):
            deadline.require(self.callee)
            if not is_retry.get():
                budget.earn(items, rules.budget)
            elif monotonic() < self._failing_until and not budget.spend(items, rules.budget):
                self._reject("retry budget spent")
            if not self._bulkhead.enter(rules.bulkhead):
                self._reject("bulkhead full")
            try:
                yield
            finally:
                self._bulkhead.leave()

    def retry(self, method: str, send: Try[T], items: int, *, idempotent: bool) -> Awaitable[T]:
        rules = self.rules
        try_once = partial(self._try, method, send, items, rules)
        return self._retry.run(try_once, items, rules, idempotent)

    def may_split(self, error: Exception) -> bool:
        """Whether to resend an idempotent batch in halves, to find a poison item in it."""
        return isinstance(error, InternalError) and self._retry.budget.spend(2, self.rules.budget)

    async def _try(self, method: str, send: Try[T], items: int, rules: CallRules) -> T:
        timeout = min(rules.try_timeout, deadline.require(self.callee))
        if not self._breaker.admit(rules):
            self._reject("breaker open")
        self.control.faults.crash_point("before", method)
        started, outcome = monotonic(), "failed"
        try:
            answer = await send(timeout)
        except Refused:
            outcome = "refused"
            self._record(None, rules)
            raise
        except Unavailable as error:
            # A timeout does not count against the callee if the caller left it little time.
            if error.reason != TIMED_OUT or timeout >= min(rules.try_timeout, rules.timeout) / 2:
                self._record(error, rules)
            raise
        else:
            outcome = "ok"
            self._record(None, rules)
            self.control.faults.crash_point("after", method)
            return answer
        finally:
            self._seconds.observe(monotonic() - started)
            metrics.calls.labels(self.caller, self.callee, method, outcome).inc()
            metrics.call_items.labels(self.caller, self.callee, outcome).inc(items)

    def _record(self, error: Unavailable | None, rules: CallRules) -> None:
        self._failing_until = 0 if error is None else monotonic() + FAILING_FOR
        # An exception in the handler does not count, or one poison request that is sent often
        # would open the breaker for everyone.
        self._breaker.record(error is None or isinstance(error, InternalError), rules)
        if error is None:
            self._outage.ended()
            return
        warn_rate_limited("call failed", self.callee, error=error.reason)
        if self._breaker.state is State.OPEN:
            self._outage.began(error)

    def _reject(self, reason: str) -> NoReturn:
        metrics.calls_stopped.labels(self.caller, self.callee, reason).inc()
        raise Unavailable(self.callee, reason, retryable=False)


class Batched(Generic[Item, Result]):
    """A batch RPC, called with one item or a few. Concurrent calls are coalesced into batches."""

    def __init__(
        self,
        dependency: Dependency,
        method: str,
        prepare: Callable[[list[Item]], Try[Sequence[Result]]],
        *,
        idempotent: bool,
    ) -> None:
        async def send(items: list[Item]) -> Sequence[Result]:
            return await dependency.retry(method, prepare(items), len(items), idempotent=idempotent)

        def splits(error: Exception) -> bool:
            return changed_nothing(error) or (idempotent and dependency.may_split(error))

        self.dependency = dependency
        self._method = method
        self._coalescer = Coalescer(dependency.callee, send, splits=splits)

    async def __call__(self, item: Item) -> Result:
        return (await self.many((item,)))[0]

    async def many(self, items: Sequence[Item]) -> Sequence[Result]:
        if not items:
            return []
        rules = self.dependency.rules
        self._coalescer.batches, self._coalescer.batch_size = rules.batches, rules.batch_size
        with self.dependency.guard(self._method, len(items)):
            return await self._coalescer.many(items)
