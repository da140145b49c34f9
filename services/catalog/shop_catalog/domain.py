"""Products, categories, and what a paid order says about them. No I/O."""

import random
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import permutations

from shop_catalog.words import words
from shop_chassis.errors import Invalid

MOST_CHANGES = 500
MOST_PAIRED = 8  # lines of one order; pairing all of 100 would write 9,900 rows


@dataclass(frozen=True, slots=True)
class Product:
    sku: str
    name: str = ""
    name_bn: str = ""
    category: str = ""  # its name
    description: str = ""
    description_bn: str = ""
    picture: str = ""


@dataclass(frozen=True, slots=True)
class Change:
    sku: str
    texts: Mapping[str, str]  # by the name of a field of `Product`
    category_bn: str = ""  # shared by the whole category, so an empty one erases nothing
    only_if_new: bool = False

    def applied_to(self, before: Product | None) -> Product:
        after = replace(before or Product(self.sku), **self.texts)
        if not (after.sku and after.name.strip()):
            raise Invalid("incomplete-product", f"The product {self.sku} needs a SKU and a name.")
        return after


def category_key(name: str) -> str:
    """Names with the same key are one category. "C++" and "C#" are two."""
    seen = "".join(c for c in name if unicodedata.category(c) != "Cf" and c != "\0")
    return " ".join(unicodedata.normalize("NFC", seen.casefold()).split())


def slug_stem(name: str) -> str:
    """In the name's own script. A number follows it where another category has the same."""
    return "-".join(words(name))[:60].rstrip("-") or "category"


def pairs(order_id: str, skus: Collection[str]) -> Iterator[tuple[str, str]]:
    """What was bought together, both ways round. A large order gives a fair sample."""
    distinct = sorted(set(skus))
    if len(distinct) > MOST_PAIRED:
        distinct = random.Random(order_id).sample(distinct, MOST_PAIRED)
    return permutations(distinct, 2)
