"""The gRPC channel to one instance, and what its errors mean."""

from contextlib import suppress
from functools import cache
from typing import Any

import grpc

from shop_chassis import protocol
from shop_chassis.calls.balancer import Streak
from shop_chassis.calls.dependency import TIMED_OUT
from shop_chassis.errors import InternalError, Unavailable

_OPTIONS = (
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.dns_min_time_between_resolutions_ms", 500),
    ("grpc.max_receive_message_length", protocol.MAX_MESSAGE_BYTES),
)


class Connection:
    def __init__(self, callee: str, address: str, identity: protocol.Identity) -> None:
        self.address = address
        self.identity = identity
        self.failures = 0
        self.streaks: dict[str, Streak] = {}
        self.proven: set[str] = set()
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
            raise self._translate(error) from None
        self.failures = 0
        return answer

    async def probe(self, timeout: float) -> None:
        with suppress(Unavailable):
            await self.call(f"/{protocol.HEALTH_SERVICE}/Check", b"", timeout)

    async def close(self, grace: float | None = None) -> None:
        await self._channel.close(grace)

    def _translate(self, error: grpc.aio.AioRpcError) -> Exception:
        trailers, details = dict(error.trailing_metadata() or ()), error.details() or ""
        if refusal := protocol.REFUSAL_OF.get(error.code()):
            self.failures = 0
            return refusal(str(trailers.get(protocol.CAUSE, "refused")), details)
        if protocol.NOT_RETRYABLE in trailers:
            kind = InternalError if protocol.INTERNAL in trailers else Unavailable
            return kind(self._callee, details, retryable=False, local=protocol.LOCAL in trailers)
        self.failures += 1
        if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
            return Unavailable(self._callee, TIMED_OUT)
        return Unavailable(self._callee, f"{error.code().name.lower()}: {details}")
