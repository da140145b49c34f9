"""The states that a contract may ask for, as $name. Each is set up when it is first used.

They are made through the JSON API, so they are real, and the audit holds afterwards.
"""

import asyncio
import re
import secrets
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Any
from uuid import uuid4

import httpx
from asyncpg import Connection

from shop_ops.errors import ShopError
from shop_ops.stack import Stack

TIMEOUT = 15  # seconds for an order or an event to get where it is going


class Given:
    def __init__(self, stack: Stack, http: httpx.AsyncClient, database: Connection) -> None:
        self._stack = stack
        self._http = http
        self._database = database
        self.values: dict[str, Any] = {}

    async def fill(self, value: Any) -> Any:
        """Replace each $name in a piece of a contract."""
        if isinstance(value, dict):
            return {await self.fill(key): await self.fill(each) for key, each in value.items()}
        if isinstance(value, list):
            return [await self.fill(each) for each in value]
        if not (isinstance(value, str) and value.startswith("$")):
            return value
        if (name := value[1:]) not in self.values:
            if not hasattr(self, f"make_{name}"):
                raise ShopError(f"{value} is not in contracts/given.py, nor was it read earlier.")
            self.values[name] = await getattr(self, f"make_{name}")()
        return self.values[name]

    async def make_new_id(self) -> str:
        return str(uuid4())

    async def make_new_code(self) -> str:
        """Fit for a SKU or a coupon."""
        return f"PACT-{secrets.token_hex(5).upper()}"

    async def make_new_email(self) -> str:
        return f"{secrets.token_hex(5)}@example.com"

    async def make_tea(self) -> str:
        """৳500, with 1,000 in stock."""
        texts = {"name_bn": "নমুনা", "description": "Black.", "description_bn": "কালো।"}
        shelf = {"category": "Contracts", "category_bn": "চুক্তি", "picture": "tea"}
        return await self._product(
            name="Sample", price_minor=500_00, available=1000, **texts, **shelf
        )

    async def make_rice(self) -> str:
        """৳200, with 1,000 in stock."""
        return await self._product(name="Sample", price_minor=200_00, available=1000)

    async def make_sold_out(self) -> str:
        return await self._product(name="Sample", price_minor=900_00, available=0)

    async def make_coupon(self) -> str:
        """10% off."""
        code = await self.make_new_code()
        await self._send("PUT", f"/staff/coupons/{code}", "$staff_token", {"percent_off": 10})
        return code

    async def make_paid_order(self) -> str:
        """The guest's: two teas and one rice, with the coupon, for ৳1,248."""
        return await self._order("tok_ok", "paid")

    async def make_rejected_order(self) -> str:
        return await self._order("tok_declined", "rejected")

    async def make_shipped_order(self) -> str:
        order = await self.make_paid_order()
        await self._send("POST", f"/staff/orders/{order}/ship", "$staff_token")
        return order

    async def make_refunded_order(self) -> str:
        order = await self.make_paid_order()
        await self._send("POST", f"/orders/{order}/cancel", "$guest_token")
        await self._await_order(order, "refunded", True)
        return order

    async def make_guest(self) -> str:
        sql = 'SELECT customer_id::text FROM "order".orders WHERE id = $1'
        return str(await self._database.fetchval(sql, await self.fill("$paid_order")))

    async def make_email(self) -> str:
        """Of the account."""
        return await self._sign_up("")

    async def make_account(self) -> str:
        return await self._account_id(await self.fill("$email"))

    async def make_former_guest(self) -> str:
        """The id of another account, whose owner placed an order before signing up."""
        token = await self.make_guest_token()
        await self._order("tok_ok", "paid", token)
        return await self._account_id(await self._sign_up(token))

    async def make_reset(self) -> str:
        """The id of the account's request for a new password."""
        await self._send("POST", "/password-resets", "", {"email": "$email", "language": "en"})
        sql = "SELECT id::text FROM account.resets WHERE account_id = $1"
        return str(await self._database.fetchval(sql, await self.fill("$account")))

    async def make_reset_token(self) -> str:
        email, _ = await self.fill(["$email", "$reset"])
        mailpit = self._stack.url("mail") + "/api/v1"

        async def letters() -> Any:
            found = await self._http.get(f"{mailpit}/search", params={"query": f"to:{email}"})
            return found.json()["messages"]

        letter, *_ = await _until(letters, "The e-mail with the reset link did not come.")
        text = (await self._http.get(f"{mailpit}/message/{letter['ID']}")).json()["Text"]
        return str(re.findall(r"token=(\w+)", text)[0])

    async def make_staff_email(self) -> str:
        return self._stack.staff()["email"]

    async def make_staff_password(self) -> str:
        return self._stack.staff()["password"]

    async def make_staff_token(self) -> str:
        return str((await self._send("POST", "/sessions", "", self._stack.staff()))["token"])

    async def make_guest_token(self) -> str:
        return str((await self._send("POST", "/sessions", "", {}))["token"])

    async def _product(self, **fields: object) -> str:
        sku = await self.make_new_code()
        await self._send("PUT", f"/staff/products/{sku}", "$staff_token", fields)
        return sku

    async def _sign_up(self, token: str) -> str:
        email = await self.make_new_email()
        account = {"email": email, "password": "a long enough password", "name": "Rina"}
        await self._send("POST", "/accounts", token, account)
        return email

    async def _account_id(self, email: str) -> str:
        sql = "SELECT id::text FROM account.accounts WHERE email = $1"
        return str(await self._database.fetchval(sql, email))

    async def _order(self, card: str, status: str, token: str = "$guest_token") -> str:
        lines = [{"sku": "$tea", "quantity": 2}, {"sku": "$rice", "quantity": 1}]
        details = {"email": "rina@example.com", "address": "Road 5, Dhaka", "language": "bn"}
        body = {"lines": lines, "card": card, "coupon": "$coupon", **details}
        answer = await self._send("POST", "/orders", token, body)
        order: str = answer.get("order_id") or answer["id"]
        await self._await_order(order, "status", status)
        return order

    async def _await_order(self, order: str, field: str, value: object) -> None:
        async def reached() -> bool:
            answer = await self._send("GET", f"/staff/orders/{order}", "$staff_token")
            return bool(answer[field] == value)

        await _until(reached, f"Order {order} did not get to {field} = {value}.")

    async def _send(self, method: str, path: str, token: str, body: Any = None) -> Any:
        token, body = await self.fill([token, body])
        headers = {"authorization": f"Bearer {token}".strip(), "idempotency-key": str(uuid4())}
        url = f"{self._stack.url('shop')}/api/v1{path}"

        async def attempt() -> httpx.Response | None:
            response = await self._http.request(method, url, json=body, headers=headers)
            return None if response.status_code == 503 else response

        response = await _until(attempt, f"{method} {path} keeps answering 503.")
        if response.is_error and response.status_code != 402:
            raise ShopError(f"Could not set up a contract. {method} {path}: {response.text}")
        return response.json() if response.content else None


async def _until(look: Callable[[], Awaitable[Any]], or_else: str) -> Any:
    give_up_at = monotonic() + TIMEOUT
    while not (found := await look()):
        if monotonic() > give_up_at:
            raise ShopError(f"Could not set up a contract. {or_else}")
        await asyncio.sleep(0.05)
    return found
