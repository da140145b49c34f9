"""Products, their changes, and the rules for SKUs, categories and "bought together". No I/O."""

import random
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import permutations

from shop_catalog.words import words
from shop_chassis.errors import Conflict
from shop_chassis.idempotency.fencing import check_expected, takes_effect

MAX_CHANGES = 500
MAX_PAIRED_LINES = 8  # lines of one order; pairing all of 100 would write 9,900 rows


@dataclass(frozen=True, slots=True)
class Product:
    sku: str
    name: str = ""
    name_bn: str = ""
    category: str = ""  # its name
    category_bn: str = ""  # shared by the whole category, so an empty one erases nothing
    description: str = ""
    description_bn: str = ""
    picture: str = ""


@dataclass(frozen=True, slots=True)
class Change:
    sku: str
    texts: Mapping[str, str]  # by the name of a field of `Product`
    only_if_new: bool = False
    expected: Mapping[str, str] = field(default_factory=dict)  # for optimistic concurrency

    def texts_to_write(
        self, before: Product, edit: int, last_edits: Mapping[str, int]
    ) -> dict[str, str]:
        """The fields that neither this edit nor a later one has written yet."""
        texts = {}
        for name, new in self.texts.items():
            last_edit = last_edits.get(name, 0)
            if name in self.expected:
                now, expected = getattr(before, name), self.expected[name]
                check_expected(edit, last_edit, now=now, expected=expected, new=new)
            if takes_effect(edit, last_edit):
                texts[name] = new
        if "category" in self.texts and "category" not in texts:
            texts.pop("category_bn", None)  # it would translate the product's newer category
        return texts


def resolve_sku(given: str, stored: Collection[str]) -> str | None:
    """Choose the SKU that `given` means, among `stored` ones that equal it but for case."""
    if given in stored:
        return given
    if len(stored) > 1:
        spellings = "/".join(sorted(stored))
        raise Conflict("ambiguous-sku", f"{given} could mean {spellings}. Spell it as one of them.")
    return next(iter(stored), None)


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
    if len(distinct) > MAX_PAIRED_LINES:
        distinct = random.Random(order_id).sample(distinct, MAX_PAIRED_LINES)
    return permutations(distinct, 2)
