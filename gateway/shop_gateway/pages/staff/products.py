"""Products, with their prices and stock.

The form carries what each field held when it was opened, and only what differs is saved. So a new
name does not bring back the units that were sold meanwhile, nor undo a colleague's new price.
"""

from typing import Annotated

from pydantic import Field
from starlette.responses import Response

from shop_chassis.errors import Conflict
from shop_gateway import fields
from shop_gateway.facade.shop import Shop
from shop_gateway.facade.staff import ProductChange
from shop_gateway.pages import assets
from shop_gateway.pages.browse import Filters
from shop_gateway.pages.forms import OrBlank, Price, Typed
from shop_gateway.pages.responses import redirect
from shop_gateway.pages.site import Access, Site
from shop_gateway.pages.views import View
from shop_gateway.pages.visit import Visit


class Edit(ProductChange, extra="ignore"):
    price_minor: Price | None = Field(None, alias="price")
    available: Annotated[fields.Stock, Typed] | None = None


class NewProduct(Edit):
    sku: fields.Sku
    available: Annotated[Annotated[fields.Stock, Typed] | None, OrBlank] = None


def add_pages(site: Site, shop: Shop) -> None:
    @site.page("/staff", Access.STAFF)
    async def products(visit: Visit) -> View:
        shelf = await shop.products.search(visit.query.read(Filters).search())
        visit.degraded.update(shelf.degraded)
        return View("staff/products.html", shelf=shelf)

    @site.page("/staff/new-product", Access.STAFF)
    async def blank(_: Visit) -> View:
        categories = await shop.products.categories() or []
        return View(
            "staff/product.html", offer=None, categories=categories, pictures=assets.PICTURES
        )

    @site.form("/staff/new-product", Access.STAFF)
    async def create(visit: Visit) -> Response:
        new = visit.form.read(NewProduct)
        if not (await shop.staff.put_products({new.sku: _change(new)}, only_new=True))[0]:
            raise Conflict("sku-taken", f"There is a product {new.sku} already.")
        return redirect(f"/staff/products/{new.sku}", done="saved")

    @site.page("/staff/products/{sku}", Access.STAFF)
    async def product(visit: Visit) -> View:
        shop.products.forget(sku := visit.params["sku"])  # another gateway may have just saved it
        offer, categories = await shop.fan_out(shop.products.one(sku), shop.products.categories())
        visit.degraded.update(offer.degraded)
        return View(
            "staff/product.html", offer=offer, categories=categories or [], pictures=assets.PICTURES
        )

    @site.form("/staff/products/{sku}", Access.STAFF)
    async def save(visit: Visit) -> Response:
        entry, form = await shop.products.entry(visit.params["sku"]), visit.form
        changed = {
            name: value
            for name, value in form.typed.items()
            if value.strip() != form.typed.get(f"was_{name}")
        }
        if "category_bn" in changed:  # it is the name of the category given with it
            changed["category"] = form.value("category")
        await shop.staff.put_products({entry.sku: _change(form.check(Edit, changed))})
        return redirect(f"/staff/products/{entry.sku}", done="saved")


def _change(edit: Edit) -> ProductChange:
    return ProductChange(**edit.model_dump(exclude={"sku"}))
