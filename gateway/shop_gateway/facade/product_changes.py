"""A change to a product: what is wanted, what its author saw, and how much of it was saved."""

from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from shop_chassis.errors import Unavailable
from shop_gateway import fields
from shop_gateway.facade.products import Entry


class ProductChange(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    name: fields.Name | None = None
    name_bn: fields.OptionalName | None = None
    category: fields.OptionalName | None = None
    category_bn: fields.OptionalName | None = None
    description: fields.Prose | None = None
    description_bn: fields.Prose | None = None
    picture: Annotated[str, Field(pattern=r"^[a-z0-9-]{0,64}$")] | None = None
    price_minor: fields.Price | None = None
    available: fields.Stock | None = None

    def texts(self) -> dict[str, Any]:
        return self.model_dump(exclude={"price_minor", "available"}, exclude_none=True)


@dataclass(frozen=True)
class Expected:
    """What the author saw of the fields that they changed. A field left out is overwritten."""

    texts: Mapping[str, str] = field(default_factory=dict)
    price_minor: int | None = None
    available: int | None = None
    stock_edit: int = 0  # the last edit that had set the stock


@dataclass
class Progress:
    """How far a failed edit got, in fields of `ProductChange`. The others were not written."""

    saved: set[str] = field(default_factory=set)
    unknown: set[str] = field(default_factory=set)

    async def track(self, names: Iterable[str], write: Awaitable[Any]) -> None:
        try:
            await write
        except Unavailable:
            self.unknown.update(names)
            raise
        self.saved.update(names)


def texts_of(entry: Entry) -> dict[str, str]:
    """By the fields of `ProductChange`."""
    return {
        "name": entry.name,
        "name_bn": entry.name_bn,
        "category": entry.category_name,
        "category_bn": entry.category_name_bn,
        "description": entry.description,
        "description_bn": entry.description_bn,
        "picture": entry.picture,
    }
