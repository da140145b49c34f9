"""Protobuf in and out.

The provider takes one order for each request, and may take seconds over any of them. So each runs
as a task of its own, and a batch waits only briefly: whatever is still running is answered as
PROCESSING, and carries on for the caller to ask after.

An item that fails is answered as unknown. If a bug fails every item, the call fails, so that the
caller tries another replica and ejects this one.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from functools import partial
from typing import TypeAlias

from opentelemetry.trace import SpanKind

from shop.payment.v1 import payment_pb2 as pb
from shop_chassis.calls.dependency import is_retry
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import tracing
from shop_chassis.telemetry.logs import log
from shop_payment.domain import Status
from shop_payment.provider import Provider
from shop_payment.store import Store

PATIENCE = 0.1  # seconds
UNKNOWN = pb.PAYMENT_STATUS_UNSPECIFIED

Work = Callable[[], Awaitable[Status]]
Answer: TypeAlias = pb.PaymentStatus.ValueType


class PaymentRpc:
    def __init__(self, store: Store, provider: Provider) -> None:
        self._store = store
        self._provider = provider
        self._running: dict[tuple[str, str], asyncio.Task[Answer | Exception]] = {}

    async def charge(self, request: pb.ChargeRequest) -> pb.ChargeResponse:
        work = [(each.order_id, partial(self._charge, each)) for each in request.charges]
        return pb.ChargeResponse(statuses=await self._run_briefly("charge", work))

    async def void(self, request: pb.VoidRequest) -> pb.VoidResponse:
        work = [(each, partial(self._void, each)) for each in request.order_ids]
        return pb.VoidResponse(statuses=await self._run_briefly("void", work))

    async def refund(self, request: pb.RefundRequest) -> pb.RefundResponse:
        work = [(each, partial(self._refund, each)) for each in request.order_ids]
        return pb.RefundResponse(statuses=await self._run_briefly("refund", work))

    async def finish(self) -> None:
        await asyncio.gather(*self._running.values())

    async def _charge(self, new: pb.NewCharge) -> Status:
        if new.asked_before and (known := await self._store.status_of(new.order_id)):
            return known
        is_retry.set(new.asked_before)
        payment = await self._provider.charge(new.order_id, new.amount_minor, new.card)
        return await self._store.record(payment)

    async def _void(self, order_id: str) -> Status:
        if known := await self._store.status_of(order_id):
            return known
        return await self._store.record(await self._provider.void(order_id))

    async def _refund(self, order_id: str) -> Status:
        if await self._store.status_of(order_id) is Status.REFUNDED:
            return Status.REFUNDED
        return await self._store.record(await self._provider.refund(order_id))

    async def _run_briefly(self, action: str, work: Sequence[tuple[str, Work]]) -> list[Answer]:
        traces, tasks = tracing.batch_parents(), []
        for place, (order_id, each) in enumerate(work):
            key = action, order_id
            if key not in self._running:
                self._running[key] = spawn(self._run(key, each, traces.get(place, "")), Context())
            tasks.append(self._running[key])
        if tasks:
            await asyncio.wait(tasks, timeout=PATIENCE)
        results = [task.result() if task.done() else pb.PAYMENT_STATUS_PROCESSING for task in tasks]
        bugs = [each for each in results if isinstance(each, Exception)]
        if bugs and len(bugs) == len(results):
            raise bugs[0]
        return [UNKNOWN if isinstance(each, Exception) else each for each in results]

    async def _run(self, key: tuple[str, str], work: Work, traceparent: str) -> Answer | Exception:
        action, order_id = key
        try:
            with tracing.resume(action, traceparent, SpanKind.INTERNAL):
                return pb.PaymentStatus.Value(f"PAYMENT_STATUS_{(await work()).name}")
        except Unavailable:
            return UNKNOWN
        except Exception as error:
            log.exception("a payment failed", action=action, order_id=order_id)
            return UNKNOWN if isinstance(error, Refused) else error
        finally:
            del self._running[key]
