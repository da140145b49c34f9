"""Templates, and their filters.

Each language has its own Jinja environment. Jinja applies a filter to a constant when it compiles
a template, so `"Cart"|t` and `"shop.css"|static` cost nothing when a page is rendered.
"""

import zlib
from collections.abc import Hashable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from shop_gateway import fields
from shop_gateway.facade.products import Offer
from shop_gateway.pages import assets
from shop_gateway.pages.forms import Form
from shop_gateway.pages.language import LANGUAGES, Currency, Language
from shop_gateway.pages.visit import Visit

FOLDER = Path(__file__).parents[1] / "templates"
PLENTY = 10  # units; a page gives the count only below this
TINTS = 6


class View:
    """A page that is ready to be rendered."""

    def __init__(self, template: str, status: int = 200, /, **context: Any) -> None:
        self.template = template
        self.status = status
        self.context = context

    def render(self, visit: Visit) -> str:
        template = ENVIRONMENTS[visit.language].get_template(self.template)
        return template.render(self.context, visit=visit)


class Card(NamedTuple):
    """All that a product's card shows. Equal cards look alike, so none can be out of date."""

    sku: str
    name: str
    picture: str
    category: str
    price_minor: int | None
    old_price: bool
    available: int | None
    currency: Currency | None


def _cards(language: Language, offers: Iterable[Offer], currency: Currency | None) -> Markup:
    rendered = []
    for offer in offers:
        entry, units = offer.entry, offer.available
        rendered.append(
            _card(
                language,
                entry.sku,
                language.pick(entry.name, entry.name_bn),
                entry.picture,
                entry.category,
                offer.price_minor,
                "pricing" in offer.degraded,
                units and min(units, PLENTY),
                currency,
            )
        )
    return Markup("".join(rendered))


@lru_cache(2048)
def _card(language: Language, *shown: Any) -> str:
    return ENVIRONMENTS[language].get_template("parts/card.html").render(card=Card(*shown))


@lru_cache(128)
def _fragment(language: Language, template: str, *values: Hashable) -> Markup:
    """A part of a page that depends on nothing but these values."""
    return Markup(ENVIRONMENTS[language].get_template(template).render(values=values))


def _icon(name: str) -> Markup:
    markup = Markup('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>')
    return markup.format(assets.URLS["icons.svg"], name)


def _environment(language: Language) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals = {"Form": Form, "PLENTY": PLENTY, "MOST_UNITS": fields.MOST_UNITS}
    environment.filters |= {
        "t": language.say,
        "retold": language.retell,
        "or_bn": language.pick,
        "money": language.money,
        "editable": lambda minor: f"{minor // 100}.{minor % 100:02}" if minor else "",
        "number": language.number,
        "day": language.day,
        "moment": language.moment,
        "currency_name": language.currency_name,
        "static": assets.URLS.__getitem__,
        "picture": assets.picture,
        "icon": _icon,
        "tint": lambda category: f"tint-{zlib.crc32(category.encode()) % TINTS}",
        "cards": partial(_cards, language),
        "fragment": partial(_fragment, language),
    }
    return environment


ENVIRONMENTS = {language: _environment(language) for language in LANGUAGES.values()}
