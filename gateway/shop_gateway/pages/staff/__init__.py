"""The back office, under /staff."""

from shop_gateway.facade.shop import Shop
from shop_gateway.pages.site import Site
from shop_gateway.pages.staff import coupons, orders, products, reviews


def add_pages(site: Site, shop: Shop) -> None:
    for module in products, coupons, orders, reviews:
        module.add_pages(site, shop)
