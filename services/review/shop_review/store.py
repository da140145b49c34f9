"""SQL for reviews. A review and its product's running totals change in one statement."""

from collections.abc import Sequence
from dataclasses import astuple

from asyncpg import Connection, Record

from shop_chassis.database import Database
from shop_review.domain import Draft

_COLUMNS = """
    r.id::text, r.sku, r.author, r.rating, r.text, r.hidden, r.position,
    (extract(epoch FROM r.written_at) * 1000)::bigint AS written_at,
    EXISTS (SELECT FROM purchases p WHERE p.sku = r.sku AND p.customer_id = ANY(
        r.customer_id || ARRAY(SELECT guest_id FROM adoptions WHERE customer_id = r.customer_id)
    )) AS verified"""


def _with_totals(change: str) -> str:
    """Wrap a statement that changes one review, so that the difference goes into the totals."""
    return f"""
        WITH r AS (
            {change}
            RETURNING new.*, old.id IS NULL AS created,
                      (NOT new.hidden)::int AS counts, (old.hidden IS FALSE)::int AS counted,
                      coalesce(old.rating, 0) AS old_rating),
        totals AS (
            INSERT INTO ratings
            SELECT sku, counts - counted, counts * rating - counted * old_rating FROM r
            ON CONFLICT (sku) DO UPDATE
            SET count = ratings.count + excluded.count, stars = ratings.stars + excluded.stars)
        SELECT {_COLUMNS}, created FROM r"""


# An unchanged rating and text, as in a retry, keep the review's date and place in the list.
_PUT = _with_totals("""
    INSERT INTO reviews AS was (sku, customer_id, author, rating, text) VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (customer_id, sku) DO UPDATE SET author = $3, rating = $4, text = $5,
        written_at = CASE WHEN (was.rating, was.text) = ($4, $5)
                          THEN was.written_at ELSE excluded.written_at END,
        position = CASE WHEN (was.rating, was.text) = ($4, $5)
                        THEN was.position ELSE excluded.position END""")
_MODERATE = _with_totals("UPDATE reviews SET hidden = $2 WHERE id = $1")

# Only the index `reviews_visible` fits this row comparison. With plain `sku = …` the planner may
# scan every product's reviews by position instead, when one product has most of them.
_VISIBLE = f"""
    SELECT asked.n, t.count, t.stars, {_COLUMNS}
    FROM unnest($1::text[], $2::bigint[]) WITH ORDINALITY AS asked (sku, below, n)
    JOIN ratings t USING (sku)
    LEFT JOIN LATERAL (
        SELECT * FROM reviews
        WHERE sku >= asked.sku AND (sku, position) < (asked.sku, asked.below) AND NOT hidden
        ORDER BY sku DESC, position DESC LIMIT $3) r ON true
    ORDER BY asked.n, r.position DESC"""


async def put(connection: Connection, draft: Draft) -> Record:
    return await connection.fetchrow(_PUT, *astuple(draft))


async def moderate(connection: Connection, review_id: str, *, hidden: bool) -> Record | None:
    return await connection.fetchrow(_MODERATE, review_id, hidden)


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def visible(
        self, skus: Sequence[str], below: Sequence[int], limit: int
    ) -> list[list[Record]]:
        """Each row has its product's totals. Past the last review, one row has only those."""
        pages: list[list[Record]] = [[] for _ in skus]
        for row in await self._database.read("review.list", _VISIBLE, skus, below, limit):
            pages[row["n"] - 1].append(row)
        return pages

    async def all(self, below: int, limit: int) -> list[Record]:
        sql = (
            f"SELECT {_COLUMNS} FROM reviews r WHERE position < $1 ORDER BY position DESC LIMIT $2"
        )
        return await self._database.read("review.list_all", sql, below, limit)
