"""Request coalescing: calls that arrive while a batch is in flight are sent as the next batch.

A gRPC call or a commit costs about the same for one item as for a hundred. A lone caller waits
for nothing, and batches grow only as the load does. A second batch is sent beside the first only
if it is full or the first is slower than usual, since two half batches cost twice as much as one.
So a callee that is short of CPU gets fewer and larger batches. That matters with grpc.aio, whose
server accepts calls one at a time: on a busy machine, sixteen of them queue for most of a second.

Each caller keeps its own deadline, result and trace. A refused batch is split until only the
caller at fault gets the refusal, so `send` must change nothing when it refuses. `splits` says
which other errors are treated so.
"""

import asyncio
import math
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

from opentelemetry.trace import Span

from shop_chassis import deadline
from shop_chassis.errors import ConstraintViolated, Refused, Unavailable
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import trace_context

Item = TypeVar("Item")
Result = TypeVar("Result")

# Items wait for the batch in flight as long as the quickest recent batch took, or MIN_WAIT.
MIN_WAIT = 0.025  # seconds
RECENT_BATCHES = 3


@dataclass(slots=True)
class _Caller(Generic[Item, Result]):
    items: Sequence[Item]
    answer: asyncio.Future[Sequence[Result]]
    expires_at: float
    spans: Sequence[Span]
    shared: bool  # the caller is itself a batch, so its items are not all from one trace


def changed_nothing(error: Exception) -> bool:
    return isinstance(error, Refused | ConstraintViolated)


class Coalescer(Generic[Item, Result]):
    """Wraps `send`, which takes a list of items and returns one result for each, in order."""

    def __init__(
        self,
        name: str,
        send: Callable[[list[Item]], Awaitable[Sequence[Result]]],
        *,
        batches: float = 2,
        batch_size: int = 500,
        splits: Callable[[Exception], bool] = changed_nothing,
    ) -> None:
        self.name = name
        self.batches = batches
        self.batch_size = batch_size
        self._send = send
        self._splits = splits
        self._waiting: deque[_Caller[Item, Result]] = deque()
        self._senders = 0
        self._sender_starting = False
        self._slow_timer: asyncio.TimerHandle | None = None
        self._recent_seconds = deque([0.0], maxlen=RECENT_BATCHES)  # of batches that succeeded

    async def __call__(self, item: Item) -> Result:
        return (await self.many((item,)))[0]

    async def many(self, items: Sequence[Item]) -> Sequence[Result]:
        """Send several items, which go in one batch and succeed or fail together."""
        left = deadline.require(self.name)
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[Sequence[Result]] = loop.create_future()
        self._waiting.append(
            _Caller(
                items,
                answer,
                deadline.expires_at.get(),
                trace_context.current(),
                trace_context.is_shared(),
            )
        )
        self._add_sender()
        if left == math.inf:
            return await answer
        timer = loop.call_later(left, self._expire, answer)
        try:
            return await answer
        finally:
            timer.cancel()

    def _expire(self, answer: asyncio.Future[Sequence[Result]]) -> None:
        if not answer.done():
            answer.set_exception(Unavailable(self.name, deadline.EXPIRED, retryable=False))

    def _add_sender(self) -> None:
        if not self._waiting or self._sender_starting or self._senders >= self.batches:
            return
        if not self._senders or self.batches == math.inf or len(self._waiting) >= self.batch_size:
            self._start_sender()
        elif not self._slow_timer:
            wait = max(MIN_WAIT, min(self._recent_seconds))
            self._slow_timer = asyncio.get_running_loop().call_later(wait, self._start_sender)

    def _start_sender(self) -> None:
        self._cancel_slow_timer()
        self._senders += 1
        self._sender_starting = True
        spawn(self._send_all(), Context())  # a batch belongs to no single request

    def _cancel_slow_timer(self) -> None:
        if self._slow_timer:
            self._slow_timer.cancel()
            self._slow_timer = None

    async def _send_all(self) -> None:
        self._sender_starting = False
        try:
            while batch := self._next_batch():
                self._add_sender()
                await self._send_batch(batch)
        finally:
            self._senders -= 1

    def _next_batch(self) -> list[_Caller[Item, Result]]:
        self._cancel_slow_timer()
        batch, size, now = [], 0, monotonic()
        while self._waiting and size < self.batch_size:
            caller = self._waiting.popleft()
            if caller.expires_at > now and not caller.answer.done():
                batch.append(caller)
                size += len(caller.items)
        return batch

    async def _send_batch(self, batch: list[_Caller[Item, Result]]) -> None:
        items: list[Item] = []
        spans: list[Span] = []
        item_spans: dict[int, Span] = {}
        for caller in batch:
            if caller.spans:
                spans += caller.spans
                if not caller.shared:
                    item_spans[len(items)] = caller.spans[0]
            items += caller.items
        deadline.expires_at.set(max(caller.expires_at for caller in batch))
        shared, sent_at = len(batch) > 1 or batch[0].shared, monotonic()
        try:
            with trace_context.use_spans(spans, end=False, items=item_spans, shared=shared):
                results = await self._send(items)
            if len(results) != len(items):
                raise RuntimeError(f"{self.name}: {len(results)} results for {len(items)} items")
        except Exception as error:
            if len(batch) > 1 and self._splits(error):
                await self._send_batch(batch[: len(batch) // 2])
                await self._send_batch(batch[len(batch) // 2 :])
                return
            for caller in batch:
                if not caller.answer.done():
                    caller.answer.set_exception(error)
            return
        self._recent_seconds.append(monotonic() - sent_at)
        start = 0
        for caller in batch:
            end = start + len(caller.items)
            if not caller.answer.done():
                caller.answer.set_result(results[start:end])
            start = end
