"""How results, traces and identities cross a gRPC connection. Client and server both use it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor
from grpc import StatusCode

from shop_chassis.errors import Conflict, Denied, Invalid, NotFound, Refused

CAUSE, FINAL = "refusal-cause", "failure-is-final"  # trailing metadata
HEALTH_SERVICE = "grpc.health.v1.Health"
MAX_MESSAGE_BYTES = 32 << 20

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
    """The package `shop.pricing.v1` is served by `pricing`."""
    return str(contract.DESCRIPTOR.package.split(".")[-2])


def pack_traces(parents: dict[int, str]) -> tuple[tuple[str, str], ...]:
    """One standard `traceparent` for each traced item, and the positions of those items."""
    if not parents:
        return ()
    positions = ("traced-items", ",".join(map(str, parents)))
    return (positions, *(("traceparent", parent) for parent in parents.values()))


def unpack_traces(metadata: Iterable[Any]) -> dict[int, str]:
    parents, positions = [], "0"
    for key, value in metadata:
        if key == "traceparent":
            parents.append(value)
        elif key == "traced-items":
            positions = value
    return dict(zip(map(int, positions.split(",")), parents, strict=False))


@dataclass(frozen=True)
class Identity:
    """A service's side of mutual TLS. The certificate's one DNS name is the service's name."""

    authority: bytes
    certificate: bytes
    key: bytes

    @classmethod
    def read(cls, folder: Path) -> "Identity":
        return cls(*((folder / name).read_bytes() for name in ("ca.pem", "cert.pem", "key.pem")))
