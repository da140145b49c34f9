"""gRPC calls over mutual TLS, balanced over the instances in the registry.

A batch RPC (a `plural` method) has a request with one repeated field and a response with one
repeated field, which answers it item for item. Only methods that their contract marks as
idempotent are retried. Generated stubs are not used: each is tied to one channel, and here every
try chooses its own.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from types import ModuleType
from typing import TypeVar

from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from shop_chassis import protocol
from shop_chassis.batching import Item, Result
from shop_chassis.calls.balancer import Balancer
from shop_chassis.calls.connection import Connection
from shop_chassis.calls.dependency import Batched, Dependency, Try
from shop_chassis.certificate import Certificate
from shop_chassis.changes.invalidation import InvalidationFeed
from shop_chassis.errors import InternalError, Refused, Unavailable
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import metrics, tracing
from shop_chassis.telemetry.logs import warn_rate_limited

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)

CLOSE_GRACE = 30  # seconds that calls in flight get, once their instance has left the list


class Instances:
    """The connections to one service, kept in step with the registry and with our certificate."""

    def __init__(
        self, dependency: Dependency, first_address: str | None, certificate: Certificate
    ) -> None:
        self.dependency = dependency
        self._first_addresses = [first_address] if first_address else []
        self._certificate = certificate
        self._balancer: Balancer[Connection] = Balancer()
        self._follow_registry()

    def prepare(
        self, path: str, body: bytes, parents: dict[int, str], *, idempotent: bool
    ) -> Try[bytes]:
        body, metadata = protocol.pack_traces(body, parents)
        balancer, eject_after = self._balancer, self.dependency.rules.eject_after
        chosen = raised = None

        async def send(timeout: float) -> bytes:
            nonlocal chosen, raised
            if not balancer.endpoints:
                raise Unavailable(self.dependency.callee, "no instance has registered")
            chosen = balancer.pick(path, eject_after, idempotent=idempotent, avoid=chosen)
            try:
                answer = await chosen.call(path, body, timeout, metadata)
            except Refused:
                balancer.succeeded(chosen, path)
                raise
            except Unavailable as error:
                if isinstance(error, InternalError) and raised:
                    balancer.undo_failure(raised, path)  # two instances raised: a poison request
                    raise
                raised = chosen if isinstance(error, InternalError) else None
                balancer.failed(chosen, path)
                if error.local and balancer.usable(path, eject_after, avoid=chosen):
                    error.retryable = True
                raise
            balancer.succeeded(chosen, path)
            return answer

        return send

    async def run_once(self) -> None:
        """Follow the registry, and probe unresponsive instances so that they can come back."""
        self._follow_registry()
        dependency, rules = self.dependency, self.dependency.rules
        ejected = self._balancer.ejected(rules.eject_after)
        metrics.ejected.labels(dependency.caller, dependency.callee).set(len(ejected))
        for connection in ejected:
            warn_rate_limited(
                "ejected", dependency.callee, error=f"{connection.address} keeps failing"
            )
        for connection in self._balancer.unresponsive(rules.eject_after):
            await connection.probe(min(rules.try_timeout, 0.3))

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in self._balancer.endpoints))

    def _follow_registry(self) -> None:
        callee, identity = self.dependency.callee, self._certificate.identity
        before = self._balancer.endpoints
        known = {each.address: each for each in before if each.identity is identity}
        self._balancer.endpoints = [
            known.get(address) or Connection(callee, address, identity)
            for address in self.dependency.control.addresses.get(callee, self._first_addresses)
        ]
        for gone in set(before) - set(self._balancer.endpoints):
            spawn(gone.close(CLOSE_GRACE))
        for each in self._balancer.endpoints:
            each.connected()  # starts the TLS handshake now, so that no request waits for it


class RpcClient:
    """Turns the methods of a contract into typed Python callables."""

    def __init__(self, contract: ModuleType, instances: Instances) -> None:
        self.dependency = instances.dependency
        self._contract = contract
        self._service = protocol.service_in(contract)
        self._instances = instances

    def single(
        self, name: str, request: type[Request], response: type[Response]
    ) -> Callable[[Request], Awaitable[Response]]:
        method = self._service.methods_by_name[name]
        path, label = f"/{self._service.full_name}/{name}", f"{self.dependency.callee}.{name}"
        if (method.input_type, method.output_type) != (request.DESCRIPTOR, response.DESCRIPTOR):
            raise TypeError(f"{label} does not take {request} and return {response}")
        idempotent = _idempotent(method)

        async def call(message: Request) -> Response:
            with self.dependency.guard(label, 1):
                parents = {0: parent} if (parent := tracing.traceparent()) else {}
                body = message.SerializeToString()
                send = self._instances.prepare(path, body, parents, idempotent=idempotent)
                answer = await self.dependency.retry(label, send, 1, idempotent=idempotent)
            return response.FromString(answer)

        return call

    def plural(self, name: str, item: type[Item], result: type[Result]) -> Batched[Item, Result]:
        """A batch RPC. Concurrent calls share one request: see `batching.py`."""
        method = self._service.methods_by_name[name]
        path, label = f"/{self._service.full_name}/{name}", f"{self.dependency.callee}.{name}"
        (items_field,), (results_field,) = method.input_type.fields, method.output_type.fields
        if not (_is_list_of(items_field, item) and _is_list_of(results_field, result)):
            raise TypeError(f"{label} does not take {item} and return {result}")
        request, response = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        idempotent = _idempotent(method)

        def prepare(items: list[Item]) -> Try[Sequence[Result]]:
            body = request(**{items_field.name: items}).SerializeToString()
            send = self._instances.prepare(
                path, body, tracing.batch_parents(), idempotent=idempotent
            )

            async def send_and_read(timeout: float) -> list[Result]:
                return list(getattr(response.FromString(await send(timeout)), results_field.name))

            return send_and_read

        return Batched(self.dependency, label, prepare, idempotent=idempotent)

    def invalidation_feed(self) -> InvalidationFeed:
        """For cache invalidation: follow the change log of a service that has `ListChanges`."""
        request, response = self._contract.ListChangesRequest, self._contract.ListChangesResponse
        list_changes = self.single("ListChanges", request, response)

        async def ask(cursor: str) -> tuple[str, Sequence[str]]:
            answer = await list_changes(request(cursor=cursor))
            return answer.cursor, list(answer.subjects)

        return InvalidationFeed(self.dependency, ask)


def _idempotent(method: MethodDescriptor) -> bool:
    return bool(method.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN)


def _is_list_of(field: FieldDescriptor, kind: type) -> bool:
    return field.is_repeated and field.message_type == getattr(kind, "DESCRIPTOR", None)
