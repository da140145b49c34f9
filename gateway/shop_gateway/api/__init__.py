"""The JSON API, under /api/v1."""

from fastapi import FastAPI

from shop_gateway.api import accounts, cart, orders, products, staff
from shop_gateway.facade.shop import Shop


def add_routes(app: FastAPI, shop: Shop) -> None:
    app.state.accounts = shop.accounts
    for module in products, orders, cart, accounts, staff:  # the busiest first
        module.add_routes(app, shop)
