"""The storefront and the back office, as HTML. Start with site.py."""

from shop_gateway.facade.shop import Shop
from shop_gateway.pages import accounts, browse, cart, checkout, orders, preferences, staff, views
from shop_gateway.pages.cookies import Cookies
from shop_gateway.pages.site import Site


def storefront(shop: Shop, cookies: Cookies) -> Site:
    site = Site(shop, cookies)
    for module in browse, cart, checkout, orders, accounts, preferences, staff:
        module.add_pages(site, shop)
    views.warm_up()
    return site
