"""A consumer's contract.yaml: the calls that it makes, and the fields that it reads."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml
from google.protobuf.descriptor import Descriptor, FileDescriptor, MethodDescriptor
from pydantic import BaseModel, ConfigDict, ValidationError

import shop
from shop_chassis.documents import load_yaml
from shop_ops import topology
from shop_ops.errors import ShopError


class Expectation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    of: str  # a method or an event, such as pricing.v1.GetPrices or order.v1.OrderPaid
    given: list[str] = []  # states that it needs, and names nowhere else
    sends: dict[str, Any] = {}
    reads: dict[str, Any] = {}
    refused: str | None = None  # the cause, where the consumer relies on a refusal
    eventually: bool = False  # the answer depends on an event having arrived

    @property
    def provider(self) -> str:
        return self.of.partition(".")[0]


class Contract(BaseModel):
    model_config = ConfigDict(extra="forbid")

    calls: list[Expectation] = []
    events: list[Expectation] = []


def contract_of(consumer: str) -> Contract:
    file = _file_of(topology.parts()[consumer])
    contract = _read(file)
    unknown = [each.of for each in contract.calls if each.of not in methods()]
    unknown += [each.of for each in contract.events if each.of not in messages()]
    if unknown:
        raise ShopError(f"{file} relies on {', '.join(unknown)}, which no proto declares.")
    return contract


def subscriptions() -> set[tuple[str, str]]:
    """Each producer with each of its consumers. Only a part with a schema can be either."""
    parts = {name: part for name, part in topology.parts().items() if part.has_schema}
    found = set()
    for name, part in parts.items():
        file = _file_of(part)
        for event in _read(file).events:
            if event.provider not in parts:
                raise ShopError(
                    f"{file} lists the event {event.of}, but docker-compose.yml has no service "
                    f"{event.provider!r} with a database."
                )
            found.add((event.provider, name))
    return found


def _file_of(part: topology.Part) -> Path | None:
    """It lies in the package that `python -m` runs. The package is found, and not imported."""
    if module := topology.module_of(part.command):
        package, *inside = module.split(".")
        if (spec := find_spec(package)) and spec.submodule_search_locations:
            return Path(next(iter(spec.submodule_search_locations)), *inside, "contract.yaml")
    return None


def _read(file: Path | None) -> Contract:
    if not (file and file.is_file()):
        return Contract()
    try:
        return Contract.model_validate(load_yaml(file.read_bytes()) or {})
    except (ValidationError, yaml.YAMLError) as error:
        raise ShopError(f"{file}: {error}") from None


@cache
def methods() -> dict[str, MethodDescriptor]:
    """By the name that metrics and traces use too, such as pricing.v1.GetPrices."""
    return {
        f"{file.package.removeprefix('shop.')}.{method.name}": method
        for file in _protos()
        for service in file.services_by_name.values()
        for method in service.methods
    }


@cache
def messages() -> dict[str, Descriptor]:
    return {
        message.full_name.removeprefix("shop."): message
        for file in _protos()
        for message in file.message_types_by_name.values()
    }


def _protos() -> list[FileDescriptor]:
    found = sorted(file for root in shop.__path__ for file in Path(root).glob("*/*/*_pb2.py"))
    return [import_module(".".join([*file.parts[-4:-1], file.stem])).DESCRIPTOR for file in found]
