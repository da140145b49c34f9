"""In-process calls between the monolith's modules, and the facade of the strangler fig pattern.

A call stays in the process: no socket, TLS or HTTP/2. It is still encoded, checked against the
callee's `allow`, and given up at its timeout, so a module behaves as it would alone.

Once the callee also runs as a service, the policy's `extracted` share of calls goes there. A retry
always stays inside, since the new service is the less proven of the two. So does every call
while that service is ejected.
"""

import asyncio
import random
from collections.abc import Mapping
from contextvars import Context
from time import monotonic

from shop_chassis import deadline, protocol
from shop_chassis.calls.dependency import TIMED_OUT, Dependency, Try
from shop_chassis.calls.rpc import Instances
from shop_chassis.certificate import Certificate
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.service import Service
from shop_chassis.tasks import spawn


class Facade(Instances):
    def __init__(
        self, dependency: Dependency, certificate: Certificate, modules: Mapping[str, Service]
    ) -> None:
        super().__init__(dependency, None, certificate)
        self._modules = modules
        self._balancer.ejects_last = True

    def prepare(
        self, path: str, body: bytes, parents: dict[int, str], *, idempotent: bool
    ) -> Try[bytes]:
        rules = self.dependency.rules
        leaves = random.random() < rules.extracted and self._balancer.can_take(
            path, rules.eject_after, idempotent=idempotent
        )
        outside = [super().prepare(path, body, parents, idempotent=idempotent)] if leaves else []

        async def send(timeout: float) -> bytes:
            if outside:
                try:
                    return await outside.pop()(timeout)
                except Unavailable as error:
                    error.retryable |= error.local  # the module is another instance to try
                    raise
            return await self._call_inside(path, body, parents, timeout)

        return send

    async def _call_inside(
        self, path: str, body: bytes, parents: dict[int, str], timeout: float
    ) -> bytes:
        callee = self._modules[self.dependency.callee]
        if not (callee.rpc and callee.health.started):
            raise Unavailable(callee.name, "starting")
        _, contract, name = path.split("/")
        method = callee.rpc.methods[contract][name]

        context = Context()  # of the caller's, only what would cross the network
        if callee.control.policy.serving.drop_expired:
            context.run(deadline.expires_at.set, monotonic() + timeout)
        # A task of its own, since a caller that gives up must not cancel it half way.
        handling = spawn(method.answer(self.dependency.caller, body, parents), context)
        await asyncio.wait([handling], timeout=timeout)
        if not handling.done():
            raise Unavailable(callee.name, TIMED_OUT)
        answer = handling.result()
        if isinstance(answer, Refused):
            kind = next(kind for kind in protocol.STATUS_OF if isinstance(answer, kind))
            raise kind(answer.cause, str(answer))
        if isinstance(answer, Unavailable):
            raise type(answer)(callee.name, str(answer), retryable=answer.retryable)
        return answer
