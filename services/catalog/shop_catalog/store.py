"""SQL for reading products and categories. Searching is in `search/`."""

from collections.abc import Collection, Sequence

from asyncpg import Record

from shop_chassis.database import Database

MAX_BOUGHT_TOGETHER = 4

_SELECT_PRODUCTS = """
    SELECT p.id, p.sku, p.name, p.name_bn, p.description, p.description_bn, p.picture,
           c.slug, c.name AS category, c.name_bn AS category_bn
    FROM products p LEFT JOIN categories c ON c.id = p.category_id"""


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def by_sku(self, skus: Collection[str]) -> dict[str, Record]:
        rows = await self._database.read(
            "product.read", f"{_SELECT_PRODUCTS} WHERE p.sku = ANY($1)", skus
        )
        return {row["sku"]: row for row in rows}

    async def by_id(self, ids: Collection[int]) -> dict[int, Record]:
        rows = await self._database.read(
            "product.read", f"{_SELECT_PRODUCTS} WHERE p.id = ANY($1)", ids
        )
        return {row["id"]: row for row in rows}

    async def categories(self) -> list[Record]:
        """Those that have a product, oldest first."""
        return await self._database.read(
            "category.list",
            """SELECT slug, name, name_bn FROM categories c
               WHERE id = (SELECT min(category_id) FROM listings WHERE category_id >= c.id)
               ORDER BY id""",
        )

    async def sku_twins(self) -> list[str]:
        """The SKUs that differ from another only in case."""
        rows = await self._database.read(
            "product.twins",
            """SELECT sku FROM products WHERE lower(sku) IN (
                   SELECT lower(sku) FROM products GROUP BY 1 HAVING count(*) > 1)
               ORDER BY sku""",
        )
        return [sku for (sku,) in rows]

    async def bought_together(self, skus: Sequence[str]) -> list[list[str]]:
        rows = await self._database.read(
            "pair.read",
            """SELECT ARRAY(SELECT other FROM pairs WHERE sku = asked.sku
                            ORDER BY orders DESC, other LIMIT $2)
               FROM unnest($1::text[]) WITH ORDINALITY AS asked (sku, n) ORDER BY n""",
            skus,
            MAX_BOUGHT_TOGETHER,
        )
        return [others for (others,) in rows]
