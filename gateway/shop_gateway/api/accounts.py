"""Sessions, accounts, saved addresses and the inbox."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import FastAPI, Response
from pydantic import BaseModel, ConfigDict, Field

from shop_chassis.errors import Invalid
from shop_gateway import fields
from shop_gateway.api.conventions import V1, Anyone, Customer, Member, answer, moment
from shop_gateway.facade.shop import Shop


@dataclass
class Token:
    token: str


@dataclass
class Account:
    email: str
    name: str
    staff: bool


@dataclass
class Address:
    id: str
    text: str


@dataclass
class Addresses:
    items: list[Address]


@dataclass
class Message:
    id: str
    order_id: str
    subject: str
    body: str
    created_at: datetime
    read: bool


@dataclass
class MessagePage:
    items: list[Message]
    next_cursor: str | None


class Credentials(BaseModel):
    """Both, or neither for a guest."""

    model_config = ConfigDict(extra="allow")  # to tell a misspelt sign-in from a guest

    email: fields.Email | None = None
    password: fields.Password | None = None


class NewAccount(BaseModel):
    email: fields.Email
    password: fields.Password
    name: fields.Name


class ResetRequest(BaseModel):
    email: fields.Email
    language: fields.Language = "en"


class Reset(BaseModel):
    token: fields.Name
    password: fields.Password


class NewAddress(BaseModel):
    text: fields.Address


class Read(BaseModel):
    ids: Annotated[list[fields.Name], Field(max_length=100)]


def add_routes(app: FastAPI, shop: Shop) -> None:
    issues_token: dict[str, Any] = {
        "status_code": 201,
        "response_model": Token,
        "tags": ["accounts"],
        "openapi_extra": {"security": [{}]},  # a token is optional
    }

    @app.post(V1 + "/sessions", **issues_token)
    async def open_session(before: Anyone, body: Credentials | None = None) -> Response:
        """Sign in with a guest's token in the header, and its cart and orders come along."""
        if body is None or not (body.email or body.password or body.model_extra):
            return answer(Token(shop.sessions.new_guest().token), 201)
        if body.email is None or body.password is None:
            raise Invalid("invalid-input", "Give both email and password, or neither for a guest.")
        session = await shop.accounts.sign_in(body.email, body.password, before)
        return answer(Token(session.token), 201)

    @app.delete(V1 + "/sessions/current", status_code=204, tags=["accounts"])
    async def end_session(session: Customer) -> None:
        await shop.accounts.sign_out(session)

    @app.post(V1 + "/accounts", **issues_token)
    async def sign_up(body: NewAccount, before: Anyone) -> Response:
        session = await shop.accounts.sign_up(body.email, body.password, body.name, before)
        return answer(Token(session.token), 201)

    @app.get(V1 + "/account", response_model=Account, tags=["accounts"])
    async def get_account(session: Member) -> Response:
        return answer(Account(session.email, session.name, session.staff))

    @app.post(V1 + "/password-resets", status_code=204, tags=["accounts"])
    async def request_password_reset(body: ResetRequest) -> None:
        """E-mails a token if there is such an account. The answer is the same either way."""
        await shop.accounts.request_reset(body.email, body.language)

    @app.post(V1 + "/password-resets/confirm", **issues_token)
    async def reset_password(body: Reset, before: Anyone) -> Response:
        """Ends the account's other sessions."""
        session = await shop.accounts.reset_password(body.token, body.password, before)
        return answer(Token(session.token), 201)

    @app.get(V1 + "/addresses", response_model=Addresses, tags=["accounts"])
    async def list_addresses(session: Member) -> Response:
        saved = await shop.addresses.of(session.customer_id)
        return answer(Addresses([Address(each.id, each.text) for each in saved]))

    @app.post(V1 + "/addresses", status_code=201, response_model=Address, tags=["accounts"])
    async def save_address(body: NewAddress, session: Member) -> Response:
        saved = await shop.addresses.save(session.customer_id, body.text)
        return answer(Address(saved.id, saved.text), 201)

    @app.delete(V1 + "/addresses/{address_id}", status_code=204, tags=["accounts"])
    async def delete_address(address_id: str, session: Member) -> None:
        await shop.addresses.delete(session.customer_id, address_id)

    @app.get(V1 + "/notifications", response_model=MessagePage, tags=["notifications"])
    async def list_notifications(session: Customer, cursor: fields.Cursor = "") -> Response:
        page = await shop.messages.page(session.customer_id, cursor)
        messages = [
            Message(m.id, m.order_id, m.subject, m.body, moment(m.created_at), m.read)
            for m in page.messages
        ]
        return answer(MessagePage(messages, page.next_cursor or None))

    @app.post(V1 + "/notifications/read", status_code=204, tags=["notifications"])
    async def mark_notifications_read(body: Read, session: Customer) -> None:
        await shop.messages.mark_read(session.customer_id, body.ids)
