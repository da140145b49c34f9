"""What the full-text index holds for a product, and the queries that find it there.

    rice     a word anywhere: in a name, the SKU or a description
    ^rice    a word in a name
    @7       in category 7, so that translating a category rewrites no product
    #rice-5  the whole SKU

Postgres keeps weights outside the index, so `ts_rank` would have to read every match. With these
markers the index itself can tell a good match from a poor one, and each rank is one query.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

from shop_catalog.domain import Product
from shop_catalog.words import words

MAX_KEY_LENGTH = 100


class Listing(NamedTuple):
    name_key: str
    terms: str  # with spaces between them
    words: set[str]  # those that a shopper might misspell

    @classmethod
    def of(cls, product: Product, category_id: int | None) -> Self:
        name, sku = words(product.name), words(product.sku)
        named = {*name, *words(product.name_bn)}
        written = named.union(words(f"{product.description} {product.description_bn}"))
        terms = [*written, *sku, *(f"^{word}" for word in named), _sku_term(sku)]
        if category_id:
            terms.append(f"@{category_id}")
        return cls(" ".join(name)[:MAX_KEY_LENGTH], " ".join(terms), written)


class Word(NamedTuple):
    """One word of a search, and all that it may stand for."""

    typed: str
    as_prefix: bool
    spellings: Sequence[str]  # other whole words
    categories: Sequence[int] = ()  # whose names have it

    def exactly(self, mark: str = "") -> list[str]:
        return [f"'{mark}{spelling}'" for spelling in (self.typed, *self.spellings)]

    def loosely(self, mark: str = "") -> list[str]:
        typed, *others = self.exactly(mark)
        return [f"{typed}:*" if self.as_prefix else typed, *others]

    def as_category(self) -> list[str]:
        return [in_category(id_) for id_ in self.categories]


def in_category(category_id: int) -> str:
    return f"'@{category_id}'"


def matching(asked: Sequence[Word]) -> str:
    """Finds the products that have every word somewhere."""
    return _all_of([word.loosely() + word.as_category() for word in asked])


def ranked(asked: Sequence[Word]) -> list[str]:
    """Splits what `matching` finds into tiers, best first. No product is in two."""
    sku = f"'{_sku_term([word.typed for word in asked])}'"
    widening = [
        _all_of([word.exactly("^") for word in asked]),
        _all_of([word.loosely("^") for word in asked]),
        _all_of([word.loosely("^") + word.as_category() for word in asked]),
        matching(asked),
    ]
    tiers = [sku]
    for narrower, query in zip([sku, *widening], widening, strict=False):
        tiers.append("" if query == narrower else f"{query} & !({narrower}) & !{sku}")
    return tiers


def _sku_term(sku: Sequence[str]) -> str:
    return "#" + "-".join(sku)[:MAX_KEY_LENGTH]


def _all_of(choices: list[list[str]]) -> str:
    return " & ".join(f"({' | '.join(terms)})" for terms in choices)
