"""Protobuf in and out."""

from asyncpg import Record

from shop.review.v1 import review_pb2 as pb
from shop_chassis.changes.log import ChangeLog
from shop_chassis.database import Database
from shop_chassis.errors import NotFound
from shop_chassis.idempotency.fencing import edit_conflict
from shop_chassis.idempotency.keys import once
from shop_review.domain import Draft, position_of
from shop_review.store import Store, moderate, put

PAGE = 10
STAFF_PAGE = 50


class ReviewRpc:
    def __init__(self, database: Database, changes: ChangeLog) -> None:
        self._database = database
        self._store = Store(database)
        self._changes = changes

    async def list_changes(self, request: pb.ListChangesRequest) -> pb.ListChangesResponse:
        return pb.ListChangesResponse(**await self._changes.since(request.cursor))

    async def list_reviews(self, request: pb.ListReviewsRequest) -> pb.ListReviewsResponse:
        skus = [query.sku for query in request.queries]
        below = [position_of(query.cursor) for query in request.queries]
        pages = await self._store.visible(skus, below, PAGE + 1)
        return pb.ListReviewsResponse(pages=map(_page, pages))

    async def put_review(self, request: pb.PutReviewRequest) -> pb.PutReviewResponse:
        draft = Draft(
            request.sku, request.customer_id, request.author, request.rating, request.text
        )
        draft.check()
        async with self._database.transaction("review.put") as connection:

            async def work() -> pb.PutReviewResponse:
                row = await put(connection, draft)
                return pb.PutReviewResponse(review=_review(row), created=row["created"])

            key = request.idempotency_key
            return await once(connection, key, request, pb.PutReviewResponse, work)

    async def list_all_reviews(
        self, request: pb.ListAllReviewsRequest
    ) -> pb.ListAllReviewsResponse:
        rows = await self._store.all(position_of(request.cursor), STAFF_PAGE + 1)
        return pb.ListAllReviewsResponse(
            reviews=map(_review, rows[:STAFF_PAGE]), next_cursor=_next_cursor(rows, STAFF_PAGE)
        )

    async def moderate_review(self, request: pb.ModerateReviewRequest) -> pb.ModerateReviewResponse:
        async with self._database.transaction("review.moderate") as connection:

            async def work() -> pb.ModerateReviewResponse:
                row = await moderate(connection, request.review_id, hidden=request.hidden)
                if row is None:
                    raise NotFound("unknown-review", "There is no such review.")
                if request.HasField("expected_written_at") and (
                    request.expected_written_at != row["written_at"]
                ):
                    raise edit_conflict()  # which rolls the change back
                return pb.ModerateReviewResponse(review=_review(row))

            key = request.idempotency_key
            return await once(connection, key, request, pb.ModerateReviewResponse, work)


def _page(rows: list[Record]) -> pb.ReviewPage:
    if not rows or not rows[0]["count"]:
        return pb.ReviewPage()
    return pb.ReviewPage(
        reviews=(_review(row) for row in rows[:PAGE] if row["id"]),
        next_cursor=_next_cursor(rows, PAGE),
        count=rows[0]["count"],
        average_rating=rows[0]["stars"] / rows[0]["count"],
    )


def _next_cursor(rows: list[Record], size: int) -> str:
    return str(rows[size - 1]["position"]) if len(rows) > size else ""


def _review(row: Record) -> pb.Review:
    return pb.Review(**{field.name: row[field.name] for field in pb.Review.DESCRIPTOR.fields})
