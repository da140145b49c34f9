"""A gRPC server with mutual TLS: who may call, the caller's deadline, faults, and errors.

Methods are registered as generic handlers, from the contract's descriptor. So a service needs no
generated servicer, its handlers are plain functions of a request, and `Method.answer` can be
called without a socket. The standard health check is one more such method.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Mapping
from time import monotonic
from types import ModuleType
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from opentelemetry.trace import SpanKind

from shop_chassis import deadline, protocol
from shop_chassis.certificate import Certificate
from shop_chassis.control import Control
from shop_chassis.errors import Denied, InternalError, Invalid, Refused, Unavailable
from shop_chassis.tasks import spawn
from shop_chassis.telemetry import metrics, trace_context, tracing
from shop_chassis.telemetry.logs import log, warn_rate_limited

Context = grpc.aio.ServicerContext[bytes, bytes]
Handler = Callable[[Any], Awaitable[Message]]
Allowed = Mapping[str, Collection[str]]  # caller -> the methods that it may call


class Method:
    """One RPC. `callers` is None where any holder of a certificate may call."""

    def __init__(
        self,
        service: str,
        route: str,
        request: type[Message],
        handle: Handler,
        callers: Collection[str] | None,
        control: Control,
        *,
        plural: bool = False,
    ) -> None:
        self._plural = plural
        self._service = service
        self._route = route
        self._request = request
        self._handle = handle
        self._callers = callers
        self._control = control
        self._seconds = metrics.request_seconds.labels(service, "rpc")

    async def serve(self, body: bytes, context: Context) -> bytes:
        caller = next(iter(context.peer_identities() or ()), b"").decode()
        left = context.time_remaining()
        if left is not None and self._control.policy.serving.drop_expired:
            deadline.expires_at.set(monotonic() + left)
        body, parents = protocol.unpack_traces(body, context.invocation_metadata() or ())
        # gRPC cancels this task when the caller gives up, even half way through a commit.
        # Shielded, a handler instead stops at its next step, which finds the deadline passed.
        answer = await asyncio.shield(spawn(self.answer(caller, body, parents)))
        if isinstance(answer, Refused):
            status = next(s for kind, s in protocol.STATUS_OF.items() if isinstance(answer, kind))
            await context.abort(status, str(answer), ((protocol.CAUSE, answer.cause),))
        if isinstance(answer, Unavailable):
            flags = {
                protocol.NOT_RETRYABLE: not answer.retryable,
                protocol.LOCAL: answer.local,
                protocol.INTERNAL: isinstance(answer, InternalError),
            }
            trailers = tuple((name, "1") for name, applies in flags.items() if applies)
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(answer), trailers)
        return answer

    async def answer(
        self, caller: str, body: bytes, parents: dict[int, str]
    ) -> bytes | Refused | Unavailable:
        started, outcome = monotonic(), "failed"
        try:
            with tracing.resume_batch(self._route, parents, SpanKind.SERVER):
                response = await self._run(caller, body)
        except Refused as refusal:
            outcome = "refused"
            # The caller is not told the underlying error, such as Postgres's reason.
            if cause := refusal.__cause__:
                what = str(cause).partition(": ")[0]  # the rest quotes the value
                warn_rate_limited("refused", self._route, error=f"{type(cause).__name__}: {what}")
            return refusal
        except Unavailable as error:
            return error
        except Exception as error:
            log.exception("handler failed", route=self._route)
            reason = f"internal error ({type(error).__name__} in {self._route})"
            return InternalError(self._service, reason, retryable=False, local=True)
        else:
            outcome = "ok"
            return response
        finally:
            self._seconds.observe(monotonic() - started)
            metrics.requests.labels(self._service, caller, self._route, outcome).inc()

    async def _run(self, caller: str, body: bytes) -> bytes:
        if self._callers is not None and caller not in self._callers:
            raise Denied("caller-not-allowed", f"{caller} may not call {self._route}")
        if fault := self._control.faults.on_request(caller):
            await fault.apply()
        if deadline.remaining() <= 0:
            metrics.shed.labels(self._service, "expired").inc()
            raise Unavailable(self._service, deadline.EXPIRED)
        try:
            request = self._request.FromString(body)
            if self._plural and trace_context.current():
                trace_context.set_shared(any(len(items) > 1 for _, items in request.ListFields()))
            response = await self._handle(request)
        except DecodeError:
            raise Invalid("malformed", f"That is no {self._request.__name__}.") from None
        except Unavailable as error:
            # Only our own Postgres connection may work better from another instance of ours.
            local = error.local and error.dependency == "postgres"
            raise Unavailable(
                error.dependency, error.reason, retryable=False, local=local
            ) from error
        if fault and fault.drop_reply:
            raise Unavailable(self._service, "injected fault")
        return response.SerializeToString()


class RpcServer:
    def __init__(self, service: str, control: Control, is_ready: Callable[[], bool]) -> None:
        self._service = service
        self._control = control
        self._is_ready = is_ready
        self._server: grpc.aio.Server | None = None
        check = Method(service, "Health.Check", HealthCheckRequest, self._check, None, control)
        self.methods: dict[str, dict[str, Method]] = {protocol.HEALTH_SERVICE: {"Check": check}}

    def add(self, contract: ModuleType, handlers: object, allow: Allowed) -> None:
        """The RPC `GetBook` is served by `handlers.get_book(request)`."""
        described = protocol.service_in(contract)
        listed = {name for names in allow.values() for name in names}
        if unknown := listed - set(described.methods_by_name):
            raise ValueError(f"{described.full_name} has no method {', '.join(sorted(unknown))}")
        version = contract.DESCRIPTOR.package.split(".")[-1]
        self.methods[described.full_name] = {
            method.name: Method(
                self._service,
                f"{self._service}.{version}.{method.name}",
                GetMessageClass(method.input_type),
                handler_of(handlers, method.name),
                {caller for caller, names in allow.items() if method.name in names},
                self._control,
                plural=is_plural(method),
            )
            for method in described.methods
        }

    async def start(self, address: str, certificate: Certificate) -> None:
        self._server = grpc.aio.server(
            handlers=[
                grpc.method_handlers_generic_handler(
                    name,
                    {n: grpc.unary_unary_rpc_method_handler(m.serve) for n, m in methods.items()},
                )
                for name, methods in self.methods.items()
            ],
            options=(
                ("grpc.so_reuseport", 0),  # or a stale process would silently share the port
                ("grpc.max_receive_message_length", protocol.MAX_MESSAGE_BYTES),
            ),
        )
        self._server.add_secure_port(address, _credentials(certificate))
        await self._server.start()

    async def stop(self, grace: float) -> None:
        if self._server:
            await self._server.stop(grace)

    async def _check(self, _request: HealthCheckRequest) -> HealthCheckResponse:
        return HealthCheckResponse(status="SERVING" if self._is_ready() else "NOT_SERVING")


def is_plural(method: MethodDescriptor) -> bool:
    return all(
        len(message.fields) == 1 and message.fields[0].is_repeated
        for message in (method.input_type, method.output_type)
    )


def handler_of(handlers: object, method: str) -> Handler:
    handler: Handler = getattr(handlers, re.sub(r"(?<!^)(?=[A-Z])", "_", method).lower())
    return handler


def _credentials(certificate: Certificate) -> grpc.ServerCredentials:
    def configuration() -> grpc.ServerCertificateConfiguration:
        now = certificate.identity
        return grpc.ssl_server_certificate_configuration(
            [(now.key, now.certificate)], now.authority
        )

    # gRPC asks before each handshake, so a renewed certificate is served at once.
    return grpc.dynamic_ssl_server_credentials(
        configuration(), configuration, require_client_authentication=True
    )
