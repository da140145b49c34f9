"""The pages that anyone can see: home, categories, search and a product with its reviews."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel
from starlette.responses import Response

from shop_chassis.errors import Invalid, NotFound, Unavailable
from shop_gateway import fields
from shop_gateway.api.products import SORTS
from shop_gateway.facade.products import Search, Shelf
from shop_gateway.facade.shop import Shop
from shop_gateway.pages.forms import OrBlank, Taka, Typed
from shop_gateway.pages.language import Language
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit

FEATURED = Search(page_size=12)


class Aisle(NamedTuple):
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
    rating: Annotated[fields.Rating, Typed]
    text: fields.Prose = ""


def cursor_of(visit: Visit) -> str:
    """Which page of a list is wanted."""
    try:
        return visit.query.read(Paging).cursor if visit.query.typed else ""
    except Invalid:
        raise Invalid("bad-cursor", "That link to a page is broken.") from None


def add_pages(site: Site, shop: Shop) -> None:
    last_named: dict[Language, tuple[object, tuple[Aisle, ...]]] = {}

    async def aisles(visit: Visit) -> tuple[Aisle, ...]:
        if (found := await shop.products.categories()) is None:
            visit.degraded.add("catalog")
        last, named = last_named.get(visit.language, (None, ()))
        if found is not last:  # it is the same list until the cache loads it again
            pick = visit.language.pick
            named = tuple(Aisle(each.slug, pick(each.name, each.name_bn)) for each in found or ())
            last_named[visit.language] = found, named
        return named

    async def shelf(visit: Visit, search: Search) -> Shelf:
        found = await shop.products.search(search)
        visit.degraded.update(found.degraded)
        return found

    async def listing(visit: Visit, **fixed: str) -> View:
        query = visit.query
        try:
            search = query.read(Filters, **fixed).search()
        except Invalid:
            everything, found = await aisles(visit), None
        else:
            everything, found = await shop.fan_out(aisles(visit), shelf(visit, search))
        return View(
            "listing.html",
            200 if found else 422,
            aisles=everything,
            aisle=None,
            shelf=found,
            words=query.value("q").strip(),
            filters=[query.value(name)[:100] for name in ("category", "sort", "min", "max")],
        )

    @site.page("/products/{sku}", Access.PUBLIC, prices=True)
    async def product(visit: Visit) -> View:
        sku, cursor = visit.params["sku"], cursor_of(visit)
        if not fields.SKU.fullmatch(sku):
            raise NotFound("no-such-product", "There is no such product.")
        offer, reviews, together = await shop.fan_out(
            shop.products.one(sku),
            shop.reviews.page(sku, cursor),
            shop.products.bought_together(sku),
        )
        visit.degraded.update(offer.degraded, together.degraded, () if reviews else ["review"])
        return View("product.html", offer=offer, reviews=reviews, together=together.offers)

    @site.page("/", Access.PUBLIC, prices=True)
    async def home(visit: Visit) -> View:
        everything, featured = await shop.fan_out(aisles(visit), shelf(visit, FEATURED))
        return View("home.html", aisles=everything, offers=featured.offers)

    @site.page("/categories/{slug}", Access.PUBLIC, prices=True)
    async def category(visit: Visit) -> View:
        slug = visit.params["slug"]
        view = await listing(visit, category=slug)
        for aisle in view.context["aisles"]:
            if aisle.slug == slug:
                view.context["aisle"] = aisle
                return view
        if "catalog" in visit.degraded:
            raise Unavailable("catalog", "nothing cached")
        raise NotFound("no-such-category", "There is no such category.")

    @site.page("/search", Access.PUBLIC, prices=True)
    async def search(visit: Visit) -> View:
        return await listing(visit)

    @site.page("/categories", Access.PUBLIC)
    async def categories(visit: Visit) -> View:
        """Needs the catalog alone."""
        everything = await aisles(visit)
        if not everything and "catalog" in visit.degraded:
            raise Unavailable("catalog", "nothing cached")
        return View("categories.html", aisles=everything)

    @site.form("/products/{sku}/review", Access.ACCOUNT, at="/products/{sku}")
    async def review(visit: Visit) -> Response:
        new, sku = visit.form.read(NewReview), visit.params["sku"]
        await shop.reviews.put(visit.customer, sku, new.rating, new.text)
        return redirect(f"/products/{sku}", done="reviewed")
