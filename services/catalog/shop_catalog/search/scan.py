"""Read the next products of one tier, in order, without scanning the whole table.

There are two ways, and each is slow where the other is quick. *Walking* (an ordered scan of the
sort's index) finds common matches at once, but may pass every product to find a rare one.
*Gathering* (fetching all matches by the filter's index, then sorting) is the reverse. The planner
cannot tell which a search needs, so one statement walks a short way, and gathers only if that did
not fill the page.
"""

import sys
from functools import cache
from typing import NamedTuple

from asyncpg import Connection, Record

from shop_catalog.search.request import MAX_BIGINT, Sort

WALK = 20  # index entries to walk for each product wanted, before falling back to gathering

# Planner overrides, for a search's transaction only. The planner estimates text matches poorly, so
# it may scan the table instead of gathering, or sort a whole category instead of walking. A generic
# plan would use the price index however wide the range is.
SETTINGS = """
    SET LOCAL enable_seqscan = off;
    SET LOCAL enable_sort = off;
    SET LOCAL enable_incremental_sort = off;
    SET LOCAL plan_cache_mode = force_custom_plan"""


class Tier(NamedTuple):
    query: str | None  # a tsquery
    category_id: int | None
    prices: tuple[int, int] | None


async def scan(
    connection: Connection, tier: Tier, sort: Sort, after: tuple[int | str, int] | None, limit: int
) -> list[Record]:
    """Each row is a product's value in the sorted column, and its id."""
    prices = tier.prices or (0, MAX_BIGINT)
    first, last = _bounds(sort, prices)
    sql = _statement(sort, bool(tier.query), bool(tier.category_id), bool(tier.prices))
    ends = *(after or first), *last
    filters = tier.query, tier.category_id, *prices
    return list(await connection.fetch(sql, *ends, *filters, limit, limit * WALK))


def _bounds(sort: Sort, prices: tuple[int, int]) -> list[tuple[int | str, int]]:
    """Just before the first product that could match, and just after the last."""
    lowest, highest = prices if sort.by_price else (0, MAX_BIGINT)
    if sort is Sort.NAME:
        return [("", 0), (chr(sys.maxunicode), MAX_BIGINT)]
    return sorted([(lowest, 0), (highest, MAX_BIGINT)], reverse=sort.descending)


@cache
def _statement(sort: Sort, has_words: bool, has_category: bool, has_prices: bool) -> str:
    """Builds SQL from constants only. Whatever a shopper typed is passed as a parameter."""
    words = "terms @@ $5" if has_words else "$5::tsquery IS NULL"
    category = "category_id = $6" if has_category else "$6::bigint IS NULL"
    prices = "price_minor BETWEEN $7::bigint AND $8::bigint"

    # The category is part of the sort key, not an equality filter. So only an index that starts
    # with it fits, and the planner cannot walk the whole catalog and filter as it goes.
    lead, mine = ("category_id, ", "$6::bigint, ") if has_category else ("", "")
    key, kind = sort.column, "text" if sort is Sort.NAME else "bigint"
    after, before, direction = ("<", ">", "DESC") if sort.descending else (">", "<", "ASC")
    ahead = f"""({lead}{key}, id) {after} ({mine}$1::{kind}, $2::bigint)
            AND ({lead}{key}, id) {before} ({mine}$3::{kind}, $4::bigint)"""
    order = f"{key} {direction}, id {direction}"
    order = f"category_id {direction}, {order}" if has_category else order

    walk = f"""
        SELECT {key} AS key, id
        FROM (SELECT * FROM listings WHERE {ahead} ORDER BY {order} LIMIT $10) nearest
        WHERE {words} AND {category} AND {prices} ORDER BY {order} LIMIT $9"""
    if not has_words and (sort.by_price or not has_prices):
        return walk  # every product on the way matches

    # OFFSET 0 keeps the planner from turning this into a second walk.
    filters = f"{words} AND {category}" + (f" AND {prices}" if has_prices else "")
    gather = f"""
        SELECT {key} AS key, id FROM (SELECT * FROM listings WHERE {filters} OFFSET 0) matches
        WHERE {ahead} ORDER BY {order} LIMIT $9"""
    return f"""
        WITH walked AS ({walk})
        SELECT * FROM walked WHERE (SELECT count(*) FROM walked) = $9
        UNION ALL
        SELECT * FROM ({gather}) gathered WHERE (SELECT count(*) FROM walked) < $9
        ORDER BY key {direction}, id {direction}"""
