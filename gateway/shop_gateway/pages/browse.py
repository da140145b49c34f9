"""The pages that anyone can see: home, categories, search and a product with its reviews."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel
from starlette.responses import Response

from shop_chassis.errors import Invalid, NotFound, Unavailable
from shop_gateway import fields
from shop_gateway.api.products import SORTS
from shop_gateway.facade.products import Listing, Search, valid_sku
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.forms import FromText, OrBlank, Taka
from shop_gateway.pages.language import Language
from shop_gateway.pages.request import PageRequest
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View

FEATURED = Search(page_size=12)


class Category(NamedTuple):
    slug: str
    name: str  # in the visitor's language


class Filters(BaseModel):
    q: fields.OptionalName = ""
    category: fields.OptionalName = ""
    min: Annotated[Taka | None, OrBlank] = None
    max: Annotated[Taka | None, OrBlank] = None
    sort: Literal["relevance", "name", "price", "-price", "newest"] = "relevance"
    cursor: fields.Cursor = ""

    def search(self) -> Search:
        return Search(self.q, self.category, self.min, self.max, SORTS[self.sort], self.cursor)


class Paging(BaseModel):
    cursor: fields.Cursor = ""


class NewReview(BaseModel):
    rating: Annotated[fields.Rating, FromText]
    text: fields.Prose = ""


def cursor_of(request: PageRequest) -> str:
    """The pagination cursor in the query string."""
    try:
        return request.query.read(Paging).cursor if request.query.data else ""
    except Invalid:
        raise Invalid("bad-cursor", "That link to a page is broken.") from None


def add_pages(site: Site, shop: Shop) -> None:
    last_localized: dict[Language, tuple[object, tuple[Category, ...]]] = {}

    async def load_categories(request: PageRequest) -> tuple[Category, ...]:
        if (found := await shop.products.categories()) is None:
            request.degraded.add("catalog")
        last, localized = last_localized.get(request.language, (None, ()))
        if found is not last:  # the cache returns the same list until it reloads
            pick = request.language.pick
            localized = tuple(
                Category(each.slug, pick(each.name, each.name_bn)) for each in found or ()
            )
            last_localized[request.language] = found, localized
        return localized

    async def load_listing(request: PageRequest, search: Search) -> Listing:
        found = await shop.products.search(search)
        request.degraded.update(found.degraded)
        return found

    async def listing_view(request: PageRequest, **fixed: str) -> View:
        query = request.query
        try:
            search = query.read(Filters, **fixed).search()
        except Invalid:
            categories, found = await load_categories(request), None
        else:
            categories, found = await shop.fan_out(
                load_categories(request), load_listing(request, search)
            )
        return View(
            "listing.html",
            200 if found else 422,
            categories=categories,
            category=None,
            listing=found,
            words=query.value("q").strip(),
            filters=[query.value(name)[:100] for name in ("category", "sort", "min", "max")],
        )

    @site.page("/products/{sku}", Access.PUBLIC, prices=True)
    async def product(request: PageRequest) -> View:
        cursor, sku = cursor_of(request), valid_sku(request.path_params["sku"])
        offer, reviews, together = await shop.fan_out(
            shop.products.one(sku),
            shop.reviews.page(sku, cursor),
            shop.products.bought_together(sku),
        )
        request.degraded.update(offer.degraded, together.degraded, () if reviews else ["review"])
        return View("product.html", offer=offer, reviews=reviews, together=together.offers)

    @site.page("/", Access.PUBLIC, prices=True)
    async def home(request: PageRequest) -> View:
        categories, featured = await shop.fan_out(
            load_categories(request), load_listing(request, FEATURED)
        )
        return View("home.html", categories=categories, offers=featured.offers)

    @site.page("/categories/{slug}", Access.PUBLIC, prices=True)
    async def category_page(request: PageRequest) -> View:
        slug = request.path_params["slug"]
        view = await listing_view(request, category=slug)
        for category in view.context["categories"]:
            if category.slug == slug:
                view.context["category"] = category
                return view
        if "catalog" in request.degraded:
            raise Unavailable("catalog", "nothing cached")
        raise NotFound("no-such-category", "There is no such category.")

    @site.page("/search", Access.PUBLIC, prices=True)
    async def search(request: PageRequest) -> View:
        return await listing_view(request)

    @site.page("/categories", Access.PUBLIC)
    async def categories_page(request: PageRequest) -> View:
        """Needs the catalog alone."""
        categories = await load_categories(request)
        if not categories and "catalog" in request.degraded:
            raise Unavailable("catalog", "nothing cached")
        return View("categories.html", categories=categories)

    @site.form("/products/{sku}/review", Access.ACCOUNT, at="/products/{sku}")
    async def review(request: PageRequest) -> Response:
        new, sku = request.form.read(NewReview), request.path_params["sku"]
        await shop.reviews.put(request.customer, sku, new.rating, new.text)
        return redirect(f"/products/{sku}", done="reviewed")
