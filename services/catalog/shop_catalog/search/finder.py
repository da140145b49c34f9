"""Answer a search with one page of product ids.

The matches are split into tiers, best first, and a page is filled from one tier after another.
Pagination is by keyset. A product's tier and sort key depend on no other product, so the cursors
visit each exactly once, even while others are added. Spelling is corrected only when nothing in
the whole catalog matches as typed: "rice" does not find "ice".
"""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from asyncpg import Connection

from shop_catalog.domain import category_key
from shop_catalog.search import spelling, terms
from shop_catalog.search.request import MAX_BIGINT, Position, Search, Sort
from shop_catalog.search.scan import SETTINGS, Tier, scan
from shop_catalog.search.terms import Word
from shop_chassis.database import Database

MAX_CONCURRENT = 3  # searches, so that they leave connections for product pages and events
MIN_PREFIX_LENGTH = 2
MAX_PREFIXES = 3  # the last words of a search; a prefix costs several times what a word does
MAX_CATEGORIES = 100  # that one word may match

_CATEGORY = """
    SELECT coalesce((SELECT id FROM categories WHERE slug = $1),
                    (SELECT id FROM categories WHERE key = $2),
                    (SELECT id FROM categories WHERE slug = $2))"""
_CATEGORIES_WITH = """
    SELECT ARRAY(SELECT id FROM (SELECT id FROM categories WHERE terms @@ query OFFSET 0) named
                 ORDER BY id LIMIT $2)
    FROM unnest($1::text[]::tsquery[]) WITH ORDINALITY AS asked (query, n) ORDER BY n"""


class Page(NamedTuple):
    ids: list[int]
    next_cursor: str = ""


class Finder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._bulkhead = asyncio.Semaphore(MAX_CONCURRENT)

    async def find(self, search: Search) -> Page:
        async with self._bulkhead, self._database.transaction("product.search") as connection:
            await connection.execute(SETTINGS)
            return await _find(connection, search)


async def _find(connection: Connection, search: Search) -> Page:
    category_id = await _category(connection, search.category) if search.category else None
    if search.words == [] or (search.category and not category_id):
        return Page([])
    if search.words is None:
        return await _page(connection, search, _tiers(search, [], category_id))

    asked = await _expand(connection, search.words, {})
    page = await _page(connection, search, _tiers(search, asked, category_id))
    if page.ids or not (corrections := await spelling.corrections(connection, search.words)):
        return page
    narrowed = search.category or search.prices or search.after
    everywhere = Tier(terms.matching(asked), None, None)
    if narrowed and await scan(connection, everywhere, Sort.OLDEST, None, 1):
        return page  # the words are right, and the filters left nothing
    asked = await _expand(connection, search.words, corrections)
    return await _page(connection, search, _tiers(search, asked, category_id))


async def _category(connection: Connection, slug_or_name: str) -> int | None:
    given = slug_or_name.replace("\0", " ")
    found: int | None = await connection.fetchval(_CATEGORY, given, category_key(given))
    return found


async def _expand(
    connection: Connection, typed: list[str], corrections: Mapping[str, list[str]]
) -> list[Word]:
    """Query expansion: give each word its prefix, singulars, corrections and categories."""
    prefixes = {word for word in typed[-MAX_PREFIXES:] if len(word) >= MIN_PREFIX_LENGTH}
    asked = [
        Word(word, word in prefixes, spelling.singulars(word) + corrections.get(word, []))
        for word in typed
    ]
    queries = [terms.matching([word]) for word in asked]
    rows = await connection.fetch(_CATEGORIES_WITH, queries, MAX_CATEGORIES)
    return [word._replace(categories=ids) for word, (ids,) in zip(asked, rows, strict=True)]


def _tiers(search: Search, asked: list[Word], category_id: int | None) -> list[Tier | None]:
    """None keeps the place of a tier that is known to be empty, since cursors count them."""
    if not asked:
        tiers: list[Tier | None] = [Tier(None, category_id, search.prices)]
    else:
        queries = terms.ranked(asked) if search.sort is Sort.BEST else [terms.matching(asked)]
        within = f" & {terms.in_category(category_id)}" if category_id else ""
        tiers = [Tier(query + within, None, search.prices) if query else None for query in queries]
    if search.sort.by_price and not search.prices and (tier := tiers[0]):
        # Products whose price has not arrived come last, whichever way the prices run.
        return [tier._replace(prices=(1, MAX_BIGINT)), tier._replace(prices=(0, 0))]
    return tiers


async def _page(connection: Connection, search: Search, tiers: Sequence[Tier | None]) -> Page:
    found: list[Position] = []
    first = search.after.tier if search.after else 0
    for number, tier in enumerate(tiers):
        wanted = search.size + 1 - len(found)  # one more, to learn whether a page follows
        if tier and number >= first and wanted:
            after = search.after[1:] if search.after and number == first else None
            rows = await scan(connection, tier, search.sort, after, wanted)
            found += (Position(number, *row) for row in rows)
    shown = found[: search.size]
    next_cursor = shown[-1].cursor(search.sort) if len(found) > search.size else ""
    return Page([position.id for position in shown], next_cursor)
