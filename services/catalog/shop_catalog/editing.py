"""Create and change products, all or none, together with what search knows of them."""

from collections.abc import Mapping, Sequence

from asyncpg import Connection

from shop_catalog import categories
from shop_catalog.domain import MOST_CHANGES, Change, Product
from shop_catalog.search import spelling
from shop_catalog.search.terms import Listing
from shop_chassis.database import Database
from shop_chassis.errors import Invalid

_CURRENT = """
    SELECT sku, name, name_bn,
           coalesce((SELECT name FROM categories WHERE id = category_id), '') AS category,
           description, description_bn, picture
    FROM products WHERE sku = ANY($1)"""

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


async def take_turn(connection: Connection) -> None:
    """Whoever writes listings takes turns, until they commit. Readers never wait.

    Otherwise a product and its first price, committing side by side, would each miss the other.
    """
    await connection.execute("SELECT pg_advisory_xact_lock('listings'::regclass::oid::int, 0)")


async def put_products(database: Database, changes: Sequence[Change]) -> list[bool]:
    """Returns which of the changes created a product."""
    if len(changes) > MOST_CHANGES:
        raise Invalid("too-many-products", f"One call changes at most {MOST_CHANGES} products.")
    async with database.transaction("product.put") as connection:
        await take_turn(connection)
        rows = await connection.fetch(_CURRENT, [change.sku for change in changes])
        before = {row["sku"]: Product(**row) for row in rows}
        after: dict[str, Product] = {}
        named: list[tuple[str, str]] = []
        created = []
        for change in changes:
            known = after.get(change.sku) or before.get(change.sku)
            created.append(known is None)
            if known is None or not change.only_if_new:
                after[change.sku] = product = change.applied_to(known)
                named.append((product.category, change.category_bn))
        category_ids = await categories.ensure(connection, named)
        if changed := [product for sku, product in after.items() if product != before.get(sku)]:
            await _save(connection, changed, category_ids)
    return created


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
    await spelling.learn(connection, used)
