"""Products, search and reviews."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from fastapi import FastAPI, Query, Response
from pydantic import BaseModel

from shop.catalog.v1 import catalog_pb2
from shop.review.v1 import review_pb2
from shop_chassis.errors import Unavailable
from shop_gateway import fields
from shop_gateway.api.conventions import V1, Member, answer, moment
from shop_gateway.facade.products import Listing, Offer, Search
from shop_gateway.facade.shop import Shop

SORTS = {
    "relevance": catalog_pb2.SORT_UNSPECIFIED,
    "name": catalog_pb2.SORT_NAME,
    "price": catalog_pb2.SORT_PRICE_ASCENDING,
    "-price": catalog_pb2.SORT_PRICE_DESCENDING,
    "newest": catalog_pb2.SORT_NEWEST,
}


@dataclass
class Product:
    """The price is before VAT. `degraded` names the services that did not answer."""

    sku: str
    name: str
    name_bn: str
    category: str
    category_bn: str
    description: str
    description_bn: str
    picture: str
    price_minor: int | None
    available: int | None
    degraded: list[str]

    @classmethod
    def of(cls, offer: Offer) -> "Product":
        entry = offer.entry
        return cls(
            entry.sku,
            entry.name,
            entry.name_bn,
            entry.category_name,
            entry.category_name_bn,
            entry.description,
            entry.description_bn,
            entry.picture,
            offer.price_minor,
            offer.available,
            offer.degraded,
        )


@dataclass
class ProductPage:
    items: list[Product]
    next_cursor: str | None
    degraded: list[str]

    @classmethod
    def of(cls, listing: Listing) -> "ProductPage":
        return cls(
            list(map(Product.of, listing.offers)), listing.next_cursor or None, listing.degraded
        )


@dataclass
class Category:
    slug: str
    name: str
    name_bn: str


@dataclass
class Categories:
    items: list[Category]


@dataclass
class Currency:
    """For display only. `rate_minor` is what one unit costs in paisa."""

    code: str
    rate_minor: int


@dataclass
class Currencies:
    items: list[Currency]


@dataclass
class Review:
    id: str
    sku: str
    author: str
    rating: int
    text: str
    verified: bool
    hidden: bool
    written_at: datetime

    @classmethod
    def of(cls, r: review_pb2.Review) -> "Review":
        return cls(
            r.id, r.sku, r.author, r.rating, r.text, r.verified, r.hidden, moment(r.written_at)
        )


@dataclass
class ReviewPage:
    items: list[Review]
    next_cursor: str | None
    count: int | None
    average_rating: float | None
    degraded: list[str]


class NewReview(BaseModel):
    rating: fields.Rating
    text: fields.Prose = ""


class ProductQuery(BaseModel):
    q: fields.OptionalName = ""
    category: fields.OptionalName = ""
    min_price_minor: Annotated[int | None, Query(ge=0, le=2**53)] = None
    max_price_minor: Annotated[int | None, Query(ge=0, le=2**53)] = None
    sort: Literal["relevance", "name", "price", "-price", "newest"] = "relevance"
    cursor: fields.Cursor = ""
    limit: Annotated[int, Query(ge=1, le=100)] = 24


def add_routes(app: FastAPI, shop: Shop) -> None:
    @app.get(V1 + "/products/{sku}", response_model=Product, tags=["products"])
    async def get_product(sku: str) -> Response:
        return answer(Product.of(await shop.products.one(sku)))

    @app.get(V1 + "/products", response_model=ProductPage, tags=["products"])
    async def search_products(query: Annotated[ProductQuery, Query()]) -> Response:
        prices = query.min_price_minor, query.max_price_minor
        search = Search(
            query.q, query.category, *prices, SORTS[query.sort], query.cursor, query.limit
        )
        return answer(ProductPage.of(await shop.products.search(search)))

    @app.get(V1 + "/products/{sku}/bought-together", response_model=ProductPage, tags=["products"])
    async def list_bought_together(sku: str) -> Response:
        await shop.products.entry(sku)
        return answer(ProductPage.of(await shop.products.bought_together(sku)))

    @app.get(V1 + "/categories", response_model=Categories, tags=["products"])
    async def list_categories() -> Response:
        if (found := await shop.products.categories()) is None:
            raise Unavailable("catalog", "nothing cached")
        return answer(Categories([Category(c.slug, c.name, c.name_bn) for c in found]))

    @app.get(V1 + "/currencies", response_model=Currencies, tags=["products"])
    async def list_currencies() -> Response:
        if (rates := await shop.quotes.currencies()) is None:
            raise Unavailable("pricing", "nothing cached")
        return answer(Currencies([Currency(*each) for each in rates.items()]))

    @app.get(V1 + "/products/{sku}/reviews", response_model=ReviewPage, tags=["reviews"])
    async def list_reviews(sku: str, cursor: fields.Cursor = "") -> Response:
        _, page = await shop.fan_out(shop.products.entry(sku), shop.reviews.page(sku, cursor))
        if page is None:
            return answer(ReviewPage([], None, None, None, ["review"]))
        reviews, average = list(map(Review.of, page.reviews)), page.average_rating or None
        return answer(ReviewPage(reviews, page.next_cursor or None, page.count, average, []))

    @app.put(
        V1 + "/products/{sku}/review",
        response_model=Review,
        responses={201: {"model": Review}},
        tags=["reviews"],
    )
    async def put_review(sku: str, review: NewReview, session: Member) -> Response:
        """Write or replace your one review of this product."""
        put = await shop.reviews.put(session, sku, review.rating, review.text)
        return answer(Review.of(put.review), 201 if put.created else 200)
