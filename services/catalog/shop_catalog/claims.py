"""Begin an edit: number it, find the product that each SKU means, and claim the new SKUs.

Case does not tell SKUs apart. When several edits create one product at once, the last to begin
holds the claim. It also has the highest number, so its price and stock are the ones that stay. A
claim blocks nobody: an edit that died half way is simply overtaken by the next.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from asyncpg import Connection

from shop_catalog.domain import resolve_sku
from shop_chassis.errors import Invalid

# The first spelling stays. Its edit may have written a price and stock under it, and may be resent.
_CLAIM = """
    INSERT INTO sku_claims
    SELECT lower(sku COLLATE "C"), sku, $2 FROM unnest($1::text[]) AS sku
    ON CONFLICT (folded_sku) DO UPDATE SET edit = $2
    RETURNING folded_sku, sku"""


async def begin_edit(
    connection: Connection, skus: Sequence[str], complete: Collection[str]
) -> tuple[int, list[tuple[str, bool]]]:
    """Returns its number, and each SKU as stored with whether it exists. Call it in your turn."""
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
    """The products' SKUs that are these in some case, by their lower case."""
    sql = "SELECT sku FROM products WHERE lower(sku) = ANY($1)"
    stored = defaultdict(list)
    for (sku,) in await connection.fetch(sql, [sku.lower() for sku in skus]):
        stored[sku.lower()].append(sku)
    return stored


async def held_by(connection: Connection, edit: int, skus: Collection[str]) -> set[str]:
    sql = "SELECT sku FROM sku_claims WHERE folded_sku = ANY($1) AND edit = $2"
    return {sku for (sku,) in await connection.fetch(sql, [sku.lower() for sku in skus], edit)}
