"""Read the next products of one tier, in order, without reading the table.

There are two ways, and each is slow where the other is quick. *Walking* the sort's index finds
common matches at once, but may pass every product to find a rare one. *Gathering* all matches
from the filter's index and sorting them is the reverse. A cached plan cannot tell which a word
needs, so one statement walks a short way, and gathers only if that did not fill the page.
"""

from functools import cache
from typing import NamedTuple

from asyncpg import Record

from shop_catalog.search.request import LARGEST, Sort
from shop_chassis.database import Database

WALK = 20  # products passed for each one wanted, before gathering is the better bet


class Tier(NamedTuple):
    query: str | None  # a tsquery
    category_id: int | None
    prices: tuple[int, int] | None


async def scan(
    database: Database, tier: Tier, sort: Sort, after: tuple[int | str, int] | None, most: int
) -> list[Record]:
    """Each row is a product's value in the sorted column, and its id."""
    lowest, highest = tier.prices or (0, LARGEST)
    start = (highest, LARGEST) if sort.descending else (lowest, 0)
    if not sort.by_price:
        start = (LARGEST, LARGEST) if sort.descending else (0, 0)
    key, id_ = after or (("", 0) if sort is Sort.NAME else start)
    sql = _statement(sort, bool(tier.query), bool(tier.category_id), bool(tier.prices))
    arguments = key, id_, most, lowest, highest, tier.category_id, tier.query, most * WALK
    return await database.read("product.search", sql, *arguments)


@cache
def _statement(sort: Sort, has_words: bool, has_category: bool, has_prices: bool) -> str:
    """Nothing that a shopper typed is in here. It all comes as parameters."""
    key, (beyond, direction) = sort.column, ("<", "DESC") if sort.descending else (">", "ASC")
    key_type = "text" if sort is Sort.NAME else "bigint"
    after = f"({key}, id) {beyond} ($1::{key_type}, $2::bigint)"
    order = f"ORDER BY {key} {direction}, id {direction}"
    category = "category_id = $6::bigint" if has_category else "$6::bigint IS NULL"
    words = "terms @@ $7::tsquery" if has_words else "$7::tsquery IS NULL"
    prices = "price_minor BETWEEN $4::bigint AND $5::bigint"

    path = f"{category} AND {after}"
    if sort.by_price:  # the walk starts at one end of the range, and may stop at the other
        path += (
            " AND price_minor >= $4::bigint"
            if sort.descending
            else " AND price_minor <= $5::bigint"
        )
    walk = f"""
        SELECT {key} AS key, id
        FROM (SELECT * FROM listings WHERE {path} {order} LIMIT $8::bigint) nearest
        WHERE {words} AND {prices} {order} LIMIT $3"""
    if not has_words and (sort.by_price or not has_prices):
        return walk  # every product on the way matches

    # OFFSET 0 keeps the planner from turning this into a second walk.
    narrowest = words if has_words else f"{category} AND {prices}"
    gather = f"""
        SELECT {key} AS key, id FROM (SELECT * FROM listings WHERE {narrowest} OFFSET 0) matches
        WHERE {after} AND {prices} {order} LIMIT $3"""
    return f"""
        WITH walked AS ({walk})
        SELECT * FROM walked WHERE (SELECT count(*) FROM walked) = $3
        UNION ALL
        SELECT * FROM ({gather}) gathered WHERE (SELECT count(*) FROM walked) < $3
        ORDER BY key {direction}, id {direction}"""
