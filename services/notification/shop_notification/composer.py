"""Gather what an e-mail needs from other services, and write it."""

from collections.abc import Iterable

from shop.account.v1.account_pb2 import GetResetTokenRequest, GetResetTokenResponse
from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.catalog.v1.catalog_pb2 import Product
from shop.order.v1.order_pb2 import Order
from shop_chassis import deadline
from shop_chassis.cache import Cache
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import Refused, Unavailable
from shop_chassis.telemetry.logs import log
from shop_notification import letters
from shop_notification.domain import Kind, Letter, Outgoing, PutOff

ASK_WITHIN = 1.0  # seconds; other e-mail is waiting


class Composer:
    def __init__(self, catalog: RpcClient, account: RpcClient, shop_url: str) -> None:
        get_products = catalog.plural("GetProducts", str, Product)
        self._products = Cache("product names", catalog.dependency, get_products.many)
        self._token = account.single("GetResetToken", GetResetTokenRequest, GetResetTokenResponse)
        self._shop_url = shop_url.rstrip("/")

    async def products_in(self, batch: Iterable[Outgoing]) -> dict[str, Product]:
        """One call for a whole batch. What catalog cannot name is called by its SKU."""
        orders = (Order.FromString(mail.content) for mail in batch if mail.kind is not Kind.RESET)
        skus = list({line.sku for order in orders for line in order.lines})
        try:
            with deadline.within(ASK_WITHIN):
                found = await self._products.many(skus)
        except Refused as refusal:
            log.warning("catalog gave no product names", reason=str(refusal))
            return {}
        return {each.value.sku: each.value for each in found if each.value}

    async def write(self, mail: Outgoing, products: dict[str, Product]) -> Letter:
        if mail.kind is not Kind.RESET:
            order = Order.FromString(mail.content)
            return letters.about_order(mail.kind, order, products, self._shop_url)
        asked = PasswordResetRequested.FromString(mail.content)
        try:
            with deadline.within(ASK_WITHIN):
                reset = await self._token(GetResetTokenRequest(reset_id=asked.reset_id))
        except Unavailable as error:  # which is no reason to hold up e-mail about orders
            raise PutOff("no-token", str(error)) from error
        return letters.about_reset(asked, reset, self._shop_url)
