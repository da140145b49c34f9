"""Reviews, which any page can do without."""

from copy import deepcopy
from uuid import uuid4

from shop.review.v1 import review_pb2 as pb
from shop_chassis.cache import Cache
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import NotFound
from shop_gateway.facade.products import Products
from shop_gateway.facade.sessions import Session
from shop_gateway.fields import SKU, UUID

NO_REVIEWS = pb.ReviewPage()


class Reviews:
    def __init__(self, client: RpcClient, products: Products) -> None:
        self._products = products
        self._list = client.plural("ListReviews", pb.ReviewQuery, pb.ReviewPage)
        self._put = client.single("PutReview", pb.PutReviewRequest, pb.PutReviewResponse)
        self._list_all = client.single(
            "ListAllReviews", pb.ListAllReviewsRequest, pb.ListAllReviewsResponse
        )
        self._moderate = client.single(
            "ModerateReview", pb.ModerateReviewRequest, pb.ModerateReviewResponse
        )
        self._pages = Cache(
            "reviews",
            client.invalidation_feed(),
            self._load,
            subject=lambda key: f"reviews/{key[0]}",
            weigh=lambda page: 1 + len(page.reviews),
        )

    async def page(self, sku: str, cursor: str = "") -> pb.ReviewPage | None:
        """None while review is down. An old page might show what staff have since hidden."""
        if not SKU.fullmatch(sku):
            return NO_REVIEWS
        found = await self._pages.get((sku, cursor))
        return None if found.degraded else found.value

    async def put(self, session: Session, sku: str, rating: int, text: str) -> pb.PutReviewResponse:
        await self._products.entry(sku)
        answer = await self._put(
            pb.PutReviewRequest(
                sku=sku,
                customer_id=session.customer_id,
                author=session.name,
                rating=rating,
                text=text,
                idempotency_key=uuid4().hex,  # for the gateway's own retry
            )
        )
        self._pages.invalidate((sku, ""))
        return answer

    async def all(self, cursor: str = "") -> pb.ListAllReviewsResponse:
        return await self._list_all(pb.ListAllReviewsRequest(cursor=cursor))

    async def moderate(
        self, review_id: str, key: str, *, hidden: bool, written_at: int | None = None
    ) -> pb.Review:
        if not UUID.fullmatch(review_id):
            raise NotFound("unknown-review", "There is no such review.")
        answer = await self._moderate(
            pb.ModerateReviewRequest(
                review_id=review_id,
                hidden=hidden,
                idempotency_key=key,
                expected_written_at=written_at,
            )
        )
        self._pages.invalidate((answer.review.sku, ""))
        return answer.review

    async def _load(self, keys: list[tuple[str, str]]) -> list[pb.ReviewPage]:
        pages = await self._list.many([pb.ReviewQuery(sku=sku, cursor=at) for sku, at in keys])
        # A copy, since a part of a message keeps the whole batch's answer in memory.
        return [deepcopy(page) if page.count else NO_REVIEWS for page in pages]
