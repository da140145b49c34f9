"""Begin an edit: issue its fencing token, find the product each SKU means, and claim new SKUs.

SKUs are case-insensitive. When several edits create one product at once, the last to begin holds
the claim. It also has the highest token, so its price and stock are the ones that stay. A claim is
not a lock: the next edit takes it over from one that failed half way.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from asyncpg import Connection

from shop_catalog.domain import resolve_sku
from shop_chassis.errors import Invalid

# The first spelling stays. Its edit may have written a price and stock under it, and be retried.
_CLAIM = """
    INSERT INTO sku_claims
    SELECT lower(sku COLLATE "C"), sku, $2 FROM unnest($1::text[]) AS sku
    ON CONFLICT (folded_sku) DO UPDATE SET edit = $2
    RETURNING folded_sku, sku"""


async def begin_edit(
    connection: Connection, skus: Sequence[str], complete: Collection[str]
) -> tuple[int, list[tuple[str, bool]]]:
    """Returns the fencing token, and for each SKU its stored spelling and whether it exists.

    The caller holds `lock_listings`.
    """
    stored = await spellings(connection, skus)
    found = {sku: resolve_sku(sku, stored[sku.lower()]) for sku in skus}
    first_for: dict[str, str] = {}
    for sku, existing in found.items():
        if (first := first_for.setdefault(existing or sku.lower(), sku)) != sku:
            raise Invalid("duplicate-sku", f"{first} and {sku} are one product. Give it once.")
        if not existing and sku not in complete:
            raise Invalid("incomplete-product", f"{sku} is new, so it needs a name and a price.")
    edit = await connection.fetchval("SELECT nextval('edit_numbers')")
    new = [sku for sku, existing in found.items() if not existing]
    claimed = dict(await connection.fetch(_CLAIM, new, edit)) if new else {}
    return edit, [(found[sku] or claimed[sku.lower()], bool(found[sku])) for sku in skus]


async def created_by_others(connection: Connection, edit: int, skus: Collection[str]) -> set[str]:
    sql = """SELECT sku FROM products LEFT JOIN last_edits USING (sku)
             WHERE sku = ANY($1) AND (by_field ->> 'sku')::bigint IS DISTINCT FROM $2"""
    return {sku for (sku,) in await connection.fetch(sql, skus, edit)}


async def spellings(connection: Connection, skus: Collection[str]) -> dict[str, list[str]]:
    """The stored SKUs that match these whatever the case, keyed by their lower case."""
    sql = "SELECT sku FROM products WHERE lower(sku) = ANY($1)"
    stored = defaultdict(list)
    for (sku,) in await connection.fetch(sql, [sku.lower() for sku in skus]):
        stored[sku.lower()].append(sku)
    return stored


async def held_by(connection: Connection, edit: int, skus: Collection[str]) -> set[str]:
    sql = "SELECT sku FROM sku_claims WHERE folded_sku = ANY($1) AND edit = $2"
    return {sku for (sku,) in await connection.fetch(sql, [sku.lower() for sku in skus], edit)}
