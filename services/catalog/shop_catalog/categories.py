"""A category is created when a product first names it. Its slug never changes."""

from collections.abc import Sequence

from asyncpg import Connection

from shop_catalog.domain import category_key, slug_stem
from shop_catalog.search import spelling
from shop_catalog.words import words

# Tries the stem, then stem-2, stem-3 and so on.
_CREATE = """
    WITH RECURSIVE tried (n, slug) AS (
        SELECT 1, $2::text
        UNION ALL
        SELECT n + 1, $2 || '-' || n + 1 FROM tried
        WHERE (SELECT true FROM categories WHERE slug = tried.slug))
    INSERT INTO categories (key, slug, name, name_bn, terms)
    SELECT $1, slug, $3, $4, array_to_tsvector($5) FROM tried ORDER BY n DESC LIMIT 1"""
_TRANSLATE = "UPDATE categories SET name_bn = $2, terms = array_to_tsvector($3) WHERE key = $1"
_BY_KEY = "SELECT key, id, name_bn FROM categories WHERE key = ANY($1)"


async def ensure(connection: Connection, named: Sequence[tuple[str, str]]) -> dict[str, int]:
    """Get or create categories from (name, Bengali name or ""). Returns their ids by name.

    The caller holds `lock_listings`.
    """
    keys = {name: key for name in dict(named) if (key := category_key(name))}
    first_spelling = {key: name for name, key in reversed(keys.items())}
    bengali = {keys[name]: name_bn for name, name_bn in named if name_bn and name in keys}
    known = {row["key"]: row for row in await connection.fetch(_BY_KEY, first_spelling.keys())}

    new, translated, used = [], [], set()
    for key in dict.fromkeys(keys.values()):
        name, name_bn = first_spelling[key].strip(), bengali.get(key, "")
        terms = words(f"{name} {name_bn}")
        if key not in known:
            new.append((key, slug_stem(name), name, name_bn, terms))
        elif name_bn and name_bn != known[key]["name_bn"]:
            translated.append((key, name_bn, terms))
        used.update(terms)
    if new or translated:
        await connection.executemany(_CREATE, new)
        await connection.executemany(_TRANSLATE, translated)
        await spelling.add_to_vocabulary(connection, used)
        known = {row["key"]: row for row in await connection.fetch(_BY_KEY, first_spelling.keys())}
    return {name: known[key]["id"] for name, key in keys.items()}
