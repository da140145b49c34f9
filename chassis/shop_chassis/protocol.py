"""How results, traces and identities cross a gRPC connection. Client and server both use it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import orjson
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.wrappers_pb2 import BytesValue
from grpc import StatusCode

from shop_chassis.errors import Conflict, Denied, Invalid, NotFound, Refused

# Trailing metadata. `errors.py` says what each means.
CAUSE = "refusal-cause"
NOT_RETRYABLE, LOCAL, INTERNAL = "failure-is-final", "failure-is-local", "failure-is-internal"
HEALTH_SERVICE = "grpc.health.v1.Health"
MAX_MESSAGE_BYTES = 32 << 20
IDENTITY_FILES = ("ca.pem", "cert.pem", "key.pem")

_TRACES_AT = "batch-traces-at"  # metadata: where in the message the field below begins
_TRACES_TAG = b"\xfa\xff\xff\xff\x0f"  # protobuf's highest field number, holding bytes
_BYTES_VALUE_TAG = b"\x0a"

STATUS_OF: dict[type[Refused], StatusCode] = {
    Invalid: StatusCode.INVALID_ARGUMENT,
    NotFound: StatusCode.NOT_FOUND,
    Conflict: StatusCode.FAILED_PRECONDITION,
    Denied: StatusCode.PERMISSION_DENIED,
}
REFUSAL_OF = {status: refusal for refusal, status in STATUS_OF.items()}


def service_in(contract: ModuleType) -> ServiceDescriptor:
    """The one service that a generated `*_pb2` module declares."""
    (service,) = contract.DESCRIPTOR.services_by_name.values()
    return service  # type: ignore[no-any-return]


def owner_of(contract: ModuleType) -> str:
    """The package `town.library.v1` is served by `library`."""
    return str(contract.DESCRIPTOR.package.split(".")[-2])


def pack_traces(body: bytes, parents: dict[int, str]) -> tuple[bytes, list[tuple[str, str]]]:
    """The message and the metadata that carry each traced item's `traceparent`, by its position.

    gRPC keeps only one `traceparent` header, and allows 8 KiB of metadata in all. So the header
    is the first item's, and the others go at the end of the message, as a field that no contract
    has. A server that knows nothing of this skips that field.
    """
    metadata = [("traceparent", parents[0])] if 0 in parents else []
    if others := [item for item in parents.items() if item[0]]:
        metadata.append((_TRACES_AT, str(len(body))))
        field = BytesValue(value=orjson.dumps(others)).SerializeToString()
        body += _TRACES_TAG + field.removeprefix(_BYTES_VALUE_TAG)
    return body, metadata


def unpack_traces(body: bytes, metadata: Iterable[Any]) -> tuple[bytes, dict[int, str]]:
    headers = dict(metadata)
    parents = {0: headers["traceparent"]} if "traceparent" in headers else {}
    if _TRACES_AT in headers:
        at = int(headers[_TRACES_AT])
        field = BytesValue.FromString(_BYTES_VALUE_TAG + body[at:].removeprefix(_TRACES_TAG))
        return body[:at], parents | dict(orjson.loads(field.value))
    return body, parents


@dataclass(frozen=True)
class Identity:
    """A service's side of mutual TLS. The certificate's one DNS name is the service's name."""

    authority: bytes
    certificate: bytes
    key: bytes

    @classmethod
    def read(cls, folder: Path) -> "Identity":
        return cls(*((folder / name).read_bytes() for name in IDENTITY_FILES))
