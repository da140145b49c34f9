"""A consumer's contract.yaml: the calls that it makes, and the fields that it reads."""

from functools import cache
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from google.protobuf.descriptor import Descriptor, FileDescriptor, MethodDescriptor
from pydantic import BaseModel, ConfigDict, ValidationError

import shop
from shop_chassis.documents import load_yaml
from shop_lab import topology
from shop_lab.errors import ShopError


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
    file = files(topology.parts()[consumer].command[-1]) / "contract.yaml"
    if not file.is_file():
        return Contract()
    try:
        contract = Contract.model_validate(load_yaml(file.read_bytes()))
    except (ValidationError, yaml.YAMLError) as error:
        raise ShopError(f"{file}: {error}") from None
    unknown = [each.of for each in contract.calls if each.of not in methods()]
    unknown += [each.of for each in contract.events if each.of not in messages()]
    if unknown:
        raise ShopError(f"{file} relies on {', '.join(unknown)}, which no proto declares.")
    return contract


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
