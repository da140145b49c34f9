"""Create and change products, all or none, together with their entries in the search index."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import orjson
from asyncpg import Connection

from shop_catalog import categories, claims
from shop_catalog.domain import MAX_CHANGES, Change, Product
from shop_catalog.search import spelling
from shop_catalog.search.terms import Listing
from shop_chassis.database import Database
from shop_chassis.errors import Conflict, Invalid

_CURRENT = """
    SELECT sku, p.name, p.name_bn, coalesce(c.name, '') AS category,
           coalesce(c.name_bn, '') AS category_bn, description, description_bn, picture
    FROM products p LEFT JOIN categories c ON c.id = p.category_id WHERE sku = ANY($1)"""
_LAST_EDITS = "SELECT sku, by_field FROM last_edits WHERE sku = ANY($1)"
_RECORD_EDITS = """
    INSERT INTO last_edits SELECT * FROM unnest($1::text[], $2::jsonb[])
    ON CONFLICT (sku) DO UPDATE SET by_field = last_edits.by_field || excluded.by_field"""

_SAVE = """
    WITH given AS (
        SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::text[],
                             $6::text[], $7::text[], $8::int[], $9::text[], $10::text[])
        WITH ORDINALITY AS g (sku, name, name_bn, category_id, description, description_bn,
                              picture, name_length, name_key, terms, n)),
    saved AS (
        INSERT INTO products (sku, name, name_bn, category_id, description, description_bn, picture)
        SELECT sku, name, name_bn, category_id, description, description_bn, picture
        FROM given ORDER BY n
        ON CONFLICT (sku) DO UPDATE
        SET (name, name_bn, category_id, description, description_bn, picture) = (
            excluded.name, excluded.name_bn, excluded.category_id,
            excluded.description, excluded.description_bn, excluded.picture)
        RETURNING id, sku)
    INSERT INTO listings
    SELECT id, category_id, coalesce((SELECT price_minor FROM prices WHERE sku = saved.sku), 0),
           name_length, name_key, array_to_tsvector(string_to_array(terms, ' '))
    FROM saved JOIN given USING (sku)
    ON CONFLICT (id) DO UPDATE SET (category_id, name_length, name_key, terms) = (
        excluded.category_id, excluded.name_length, excluded.name_key, excluded.terms)"""


async def lock_listings(connection: Connection) -> None:
    """Serialize writers of listings with an advisory lock until commit. Readers never wait.

    Otherwise a product and its first price, committing concurrently, would each miss the other.
    """
    await connection.execute("SELECT pg_advisory_xact_lock('listings'::regclass::oid::int, 0)")


async def put_products(database: Database, changes: Sequence[Change], edit: int = 0) -> list[bool]:
    """Returns which of the changes created a product."""
    if len(changes) > MAX_CHANGES:
        raise Invalid("too-many-products", f"One call changes at most {MAX_CHANGES} products.")
    skus = [change.sku for change in changes]
    async with database.transaction("product.put") as connection:
        await lock_listings(connection)
        before = {row["sku"]: Product(**row) for row in await connection.fetch(_CURRENT, skus)}
        await _refuse_case_duplicates(connection, [sku for sku in skus if sku not in before])
        claimed = await claims.held_by(connection, edit, skus)
        last_edits = {
            sku: orjson.loads(by) for sku, by in await connection.fetch(_LAST_EDITS, skus)
        }
        after: dict[str, Product] = {}
        written: dict[str, dict[str, int]] = defaultdict(dict)
        named: list[tuple[str, str]] = []
        created = []
        for change in changes:
            sku = change.sku
            known = after.get(sku) or before.get(sku)
            created.append(sku in claimed if edit else known is None)
            if change.only_if_new and not created[-1]:
                if known is None:  # a later edit holds the claim, and its price and stock win
                    raise Conflict(
                        "edit-conflict",
                        f"Another request began to create {sku} and has not finished. Try again.",
                    )
                continue
            product = known or Product(sku)
            texts = change.texts_to_write(product, edit, last_edits.get(sku, {}))
            after[sku] = product = replace(product, **texts)
            if not (sku and product.name.strip()):
                raise Invalid("incomplete-product", f"The product {sku} needs a SKU and a name.")
            named.append((product.category, texts.get("category_bn", "")))
            written[sku] |= dict.fromkeys(texts, edit)
            if known is None:
                written[sku]["sku"] = edit  # written once, so it tells which edit made the product
        category_ids = await categories.ensure(connection, named)
        if changed := [product for sku, product in after.items() if product != before.get(sku)]:
            await _save(connection, changed, category_ids)
        if edit:
            by_field = [orjson.dumps(each).decode() for each in written.values()]
            await connection.execute(_RECORD_EDITS, list(written), by_field)
    return created


async def _refuse_case_duplicates(connection: Connection, new_skus: Sequence[str]) -> None:
    """No product is created whose SKU differs from another's only in case."""
    stored = await claims.spellings(connection, new_skus)
    for sku in new_skus:
        if (first := (stored.get(sku.lower()) or [sku])[0]) != sku:
            raise Conflict("sku-taken", f"There is a product {first} already.")
        stored[sku.lower()] = [sku]


async def _save(
    connection: Connection, products: list[Product], category_ids: Mapping[str, int]
) -> None:
    rows, used = [], set()
    for p in products:
        category_id = category_ids.get(p.category)
        listing = Listing.of(p, category_id)
        texts = p.sku, p.name, p.name_bn, category_id, p.description, p.description_bn, p.picture
        rows.append((*texts, len(listing.name_key), listing.name_key, listing.terms))
        used |= listing.words
    await connection.execute(_SAVE, *zip(*rows, strict=True))
    await spelling.add_to_vocabulary(connection, used)
