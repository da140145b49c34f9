"""A form's or a query string's fields, their validation, and their errors.

The limits are those of fields.py. A form holds only text, so numbers are read here first: in
any script's digits, with spaces around them and commas in them.
"""

import re
from decimal import Decimal
from typing import Annotated, NoReturn, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, BeforeValidator, ValidationError
from pydantic_core import ErrorDetails, PydanticCustomError
from starlette.formparsers import MultiPartException
from starlette.requests import Request

from shop_chassis.errors import Invalid
from shop_chassis.i18n import N_
from shop_gateway import fields
from shop_gateway.fields import MAX_FIELDS
from shop_gateway.pages.language import Message
from shop_gateway.problems import Problem

EMPTY = Message(N_("This must not be empty."))
# By the type of pydantic's error. The error's context fills the placeholders.
FIELD_ERRORS = {
    "missing": EMPTY.text,
    "empty": EMPTY.text,
    "string_too_short": EMPTY.text,
    "string_too_long": N_("This must be %(max_length)s characters at most."),
    "control_characters": N_("This must not contain control characters."),
    "whole_number": N_("This must be a whole number from %(least)s to %(most)s."),
    "taka": N_("This must be from %(least)s to %(most)s taka, with two decimals at most."),
    "email": N_("This must be an e-mail address, such as rina@example.com."),
    "coupon_code": N_("This must be up to 32 of A-Z, 0-9, _ and -."),
    "sku": N_("This must be 1 to 64 of A-Z, a-z, 0-9 and . _ -, starting with a letter or digit."),
    "cursor": N_("That link to a page is broken."),
}

Model = TypeVar("Model", bound=BaseModel)

_WHOLE = r"(\d{1,18}|\d{1,3}(,\d{2,3}){0,4},\d{3})"
_NUMBER, _TAKA = re.compile(_WHOLE), re.compile(rf"{_WHOLE}(\.\d\d?)?")
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,4000}")  # browsers read a backslash as a slash


def _number(text: str) -> object:
    """Anything else is passed on, for the field to refuse with its limits."""
    text = text.strip()
    return int(text.replace(",", "")) if _NUMBER.fullmatch(text) else text


def _paisa(least: int) -> BeforeValidator:
    def read(text: str) -> int:
        if _TAKA.fullmatch(text := text.strip().strip("৳ ")):
            minor = int(Decimal(text.replace(",", "")) * 100)
            if least <= minor <= fields.HIGHEST_PRICE:
                return minor
        limits = {"least": least / 100, "most": fields.HIGHEST_PRICE / 100}
        raise PydanticCustomError("taka", "must be from {least} to {most} taka", limits)

    return BeforeValidator(read)


def taka_input(minor: int | None) -> str:
    """Paisa as they are typed. Blank for none."""
    return f"{minor // 100}.{minor % 100:02}" if minor else ""


FromText = BeforeValidator(_number)
OrBlank = BeforeValidator(lambda text: text.strip() or None)
Quantity = Annotated[fields.Quantity, FromText]
Taka = Annotated[int, _paisa(0)]
Price = Annotated[int, _paisa(1)]


class Form:
    def __init__(self, data: dict[str, str] | None = None) -> None:
        self.data = data or {}
        self.errors: dict[str, Message] = {}  # by field
        self.notes: dict[str, Message] = {}  # by field, for those without an error
        self.current: dict[str, str] = {}  # what someone else has changed a field to
        self.problem: Problem | None = None  # why it is being shown again

    @classmethod
    async def from_body(cls, request: Request) -> "Form":
        body = await request.body()  # so that the size limit holds for any content type
        try:
            if request.headers.get("content-type", "").startswith("multipart/"):
                posted = dict(await request.form(max_files=0, max_fields=MAX_FIELDS))
            else:  # Starlette would read unescaped UTF-8, which `curl -d` sends, as Latin-1
                text = body.decode(errors="replace")
                posted = dict(parse_qsl(text, keep_blank_values=True, max_num_fields=MAX_FIELDS))
        except (MultiPartException, ValueError):
            message = f"That form cannot be read. A form has {MAX_FIELDS} fields at most."
            raise Invalid("unreadable-form", message) from None
        return cls({name: str(value).replace("\r\n", "\n") for name, value in posted.items()})

    def value(self, name: str, otherwise: object = "") -> str:
        return self.data.get(name, str(otherwise))

    def read(self, model: type[Model], **instead: str) -> Model:
        return self.check(model, self.data | instead)

    def check(self, model: type[Model], values: dict[str, str]) -> Model:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            self.refuse({str(each["loc"][0]): _message(each) for each in error.errors()})

    def refuse(self, errors: dict[str, Message]) -> NoReturn:
        self.errors = errors
        raise Invalid("invalid-input", "Please correct what is marked below.") from None

    def local_path(self, name: str) -> str:
        """Where a field says to go next, provided that it is a page of this shop."""
        path = self.value(name)
        return path if _LOCAL_PATH.fullmatch(path) else "/"


def _message(error: ErrorDetails) -> Message:
    if text := FIELD_ERRORS.get(error["type"]):
        return Message(text, error.get("ctx", {}))
    return Message(N_("This must be one of the choices."))
