"""gRPC calls over mutual TLS, balanced over the instances in the registry.

A plural method has a request with one repeated field and a response with one repeated field,
which answers it item for item. Only methods that their contract marks as idempotent are retried.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

import grpc
from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from shop_chassis import wire
from shop_chassis.batching import Item, Result
from shop_chassis.calls.balancer import Balancer
from shop_chassis.calls.dependency import TIMED_OUT, Batched, Dependency, Try
from shop_chassis.changes.watch import Watch
from shop_chassis.errors import Unavailable
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import metrics, tracing

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)

_OPTIONS = (
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.dns_min_time_between_resolutions_ms", 500),
    ("grpc.max_receive_message_length", wire.MAX_MESSAGE_BYTES),
)
LINGER = 30  # seconds that calls in flight get, once their instance has left the list


class Connection:
    """The channel to one instance."""

    def __init__(self, callee: str, address: str, identity: wire.Identity) -> None:
        self.address = address
        self.failures = 0
        self._callee = callee
        self._channel = grpc.aio.secure_channel(
            address,
            grpc.ssl_channel_credentials(identity.authority, identity.key, identity.certificate),
            options=(*_OPTIONS, ("grpc.ssl_target_name_override", callee)),
        )
        self._method = cache(self._channel.unary_unary)

    def connected(self) -> bool:
        return self._channel.get_state(try_to_connect=True) is grpc.ChannelConnectivity.READY

    async def call(self, path: str, body: bytes, timeout: float, metadata: Any = ()) -> bytes:
        try:
            answer: bytes = await self._method(path)(body, timeout=timeout, metadata=metadata)
        except grpc.aio.AioRpcError as error:
            raise self._understand(error) from None
        self.failures = 0
        return answer

    async def probe(self, timeout: float) -> None:
        with suppress(Unavailable):
            await self.call(f"/{wire.HEALTH_SERVICE}/Check", b"", timeout)

    async def close(self, grace: float | None = None) -> None:
        await self._channel.close(grace)

    def _understand(self, error: grpc.aio.AioRpcError) -> Exception:
        trailers = dict(error.trailing_metadata() or ())
        if refusal := wire.REFUSAL_OF.get(error.code()):
            self.failures = 0
            return refusal(str(trailers.get(wire.CAUSE, "refused")), error.details() or "")
        final = wire.FINAL in trailers
        if not final:  # a failure passed up from below is not this instance's own
            self.failures += 1
        timed_out = error.code() is grpc.StatusCode.DEADLINE_EXCEEDED
        reason = TIMED_OUT if timed_out else error.details() if final else error.code().name.lower()
        return Unavailable(self._callee, reason or "failed", final=final)


class Instances:
    """The connections to one service, kept in step with the registry."""

    def __init__(self, dependency: Dependency, seed: str, identity: wire.Identity) -> None:
        self.dependency = dependency
        self._seed = seed
        self._identity = identity
        self._balancer: Balancer[Connection] = Balancer()
        self._follow_registry()

    def prepare(self, path: str, body: bytes, parents: dict[int, str]) -> Try[bytes]:
        metadata = wire.pack_traces(parents)
        chosen = None

        async def send(timeout: float) -> bytes:
            nonlocal chosen
            chosen = self._balancer.pick(self.dependency.rules.eject_after, avoid=chosen)
            return await chosen.call(path, body, timeout, metadata)

        return send

    async def run_once(self) -> None:
        """Follow the registry, and probe the ejected so that they can come back."""
        self._follow_registry()
        dependency = self.dependency
        ejected = self._balancer.ejected(dependency.rules.eject_after)
        metrics.ejected.labels(dependency.caller, dependency.callee).set(len(ejected))
        for connection in ejected:
            await connection.probe(min(dependency.rules.try_timeout, 0.3))

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in self._balancer.endpoints))

    def _follow_registry(self) -> None:
        callee = self.dependency.callee
        known = {each.address: each for each in self._balancer.endpoints}
        self._balancer.endpoints = [
            known.pop(address) if address in known else Connection(callee, address, self._identity)
            for address in self.dependency.control.addresses.get(callee, [self._seed])
        ]
        for gone in known.values():
            spawn(gone.close(LINGER))
        for each in self._balancer.endpoints:
            each.connected()  # shake hands now, not within some request's deadline


class RpcClient:
    """Turns the methods of a contract into typed Python callables."""

    def __init__(self, contract: ModuleType, instances: Instances) -> None:
        self.dependency = instances.dependency
        self._contract = contract
        self._service = wire.service_in(contract)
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
                send = self._instances.prepare(path, message.SerializeToString(), parents)
                answer = await self.dependency.retry(label, send, 1, idempotent=idempotent)
            return response.FromString(answer)

        return call

    def plural(self, name: str, item: type[Item], result: type[Result]) -> Batched[Item, Result]:
        """Calls made at about the same time share one request. See `batching.py`."""
        method = self._service.methods_by_name[name]
        path, label = f"/{self._service.full_name}/{name}", f"{self.dependency.callee}.{name}"
        (asked,), (answered,) = method.input_type.fields, method.output_type.fields
        if not (_holds(asked, item) and _holds(answered, result)):
            raise TypeError(f"{label} does not take {item} and return {result}")
        request, response = GetMessageClass(method.input_type), GetMessageClass(method.output_type)

        def prepare(items: list[Item]) -> Try[Sequence[Result]]:
            body = request(**{asked.name: items}).SerializeToString()
            send = self._instances.prepare(path, body, tracing.batch_parents())

            async def send_and_read(timeout: float) -> list[Result]:
                return list(getattr(response.FromString(await send(timeout)), answered.name))

            return send_and_read

        return Batched(self.dependency, label, prepare, idempotent=_idempotent(method))

    def watch(self) -> Watch:
        """Follow the change log of a service whose contract has `ListChanges`."""
        request, response = self._contract.ListChangesRequest, self._contract.ListChangesResponse
        list_changes = self.single("ListChanges", request, response)

        async def ask(cursor: str) -> tuple[str, Sequence[str]]:
            answer = await list_changes(request(cursor=cursor))
            return answer.cursor, list(answer.subjects)

        return Watch(self.dependency, ask)


def _idempotent(method: MethodDescriptor) -> bool:
    return bool(method.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN)


def _holds(field: FieldDescriptor, kind: type) -> bool:
    return field.is_repeated and field.message_type == getattr(kind, "DESCRIPTOR", None)
