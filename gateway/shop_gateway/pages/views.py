"""Templates, and their filters.

Each language has its own Jinja environment, with the i18n extension's `_` and `ngettext`. These
escape the values of their placeholders.
"""

import re
import zlib
from collections.abc import Callable, Hashable, Iterable, MutableMapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from shop_gateway import fields
from shop_gateway.facade.products import Offer
from shop_gateway.pages import assets
from shop_gateway.pages.forms import Form
from shop_gateway.pages.language import ENGLISH, LANGUAGES, Currency, Language
from shop_gateway.pages.request import PageRequest

FOLDER = Path(__file__).parents[1] / "templates"
LOW_STOCK_BELOW = 10  # units; a page gives the count only below this
TINTS = 6
MACROS = "controls", "widgets", "browsing"  # files in parts/ that every template can use
BUSIEST = ("layout.html", "home.html", "listing.html", "product.html", "error.html")
_CONSTANT_MESSAGE = re.compile(r'\b_\("([^"%\\]+)"\)')


class View:
    """A page that is ready to be rendered."""

    def __init__(self, template: str, status: int = 200, /, **context: Any) -> None:
        self.template = template
        self.status = status
        self.context = context

    def render(self, request: PageRequest) -> str:
        template = ENVIRONMENTS[request.language].get_template(self.template)
        return template.render(self.context, request=request)


def _cards(language: Language, offers: Iterable[Offer], currency: Currency | None) -> Markup:
    rendered = []
    for offer in offers:
        entry = offer.entry
        rendered.append(
            _card(
                language,
                entry.sku,
                language.pick(entry.name, entry.name_bn),
                entry.picture,
                entry.category,
                offer.price_minor,
                "pricing" in offer.degraded,
                _stock_level(offer.available),
                currency,
            )
        )
    return Markup("".join(rendered))


@lru_cache(2048)  # without it, the 24 cards of a listing take 520 µs and not 15
def _card(language: Language, *shown: Hashable) -> str:
    """All that a card shows is in the cache's key, so a cached card is never stale."""
    widgets: Any = ENVIRONMENTS[language].globals["widgets"]
    return str(widgets.card(*shown))


@lru_cache(512)
def _cached(macro: Callable[..., Markup], *arguments: Hashable) -> Markup:
    """For a macro that depends only on its arguments. It saves a third of a listing's time."""
    return macro(*arguments)


def _stock_level(units: int | None) -> int | None:
    return units and min(units, LOW_STOCK_BELOW)


class _TranslatingLoader(FileSystemLoader):
    """Translates `_("text without placeholders")` once, as a template is loaded.

    Left to the i18n extension, those calls make a product page take 334 µs and not 98.
    """

    def __init__(self, language: Language) -> None:
        super().__init__(FOLDER)
        self._gettext = language.messages.gettext

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Any]:
        source, path, up_to_date = super().get_source(environment, template)
        source = _CONSTANT_MESSAGE.sub(lambda call: repr(self._gettext(call[1])), source)
        return source, path, up_to_date


class _Environment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        return self.globals  # copying Jinja's ChainMap adds 20 µs to a product page's 100


def _icon(name: str) -> Markup:
    markup = Markup('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>')
    return markup.format(assets.URLS["icons.svg"], name)


def _environment(language: Language) -> Environment:
    environment = _Environment(
        loader=_TranslatingLoader(language),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.install_gettext_translations(language.messages, newstyle=True)  # type: ignore[attr-defined]
    environment.globals |= {
        "_": environment.globals["gettext"],  # Jinja's own alias looks it up on each call
        "explain": language.explain,
        "Form": Form,
        "LOW_STOCK_BELOW": LOW_STOCK_BELOW,
        "MAX_UNITS": fields.MAX_UNITS,
    }
    environment.filters |= {
        "translate": language.translate,
        "or_bn": language.pick,
        "money": language.money,
        "number": language.number,
        "date": language.date,
        "datetime": language.datetime,
        "currency_name": language.currency_name,
        "static": assets.URLS.__getitem__,
        "picture": assets.picture,
        "icon": _icon,
        "tint": lambda category: f"tint-{zlib.crc32(category.encode()) % TINTS}",
        "cards": partial(_cards, language),
        "cached": _cached,
        "stock_level": _stock_level,
    }
    for name in MACROS:
        environment.globals[name] = environment.get_template(f"parts/{name}.html").module
    return environment


def warm_up() -> None:
    """Compile ahead what most visitors need. Compiling it all would slow every start."""
    for name in BUSIEST:
        ENVIRONMENTS[ENGLISH].get_template(name)
    ENGLISH.money(0)


ENVIRONMENTS = {language: _environment(language) for language in LANGUAGES.values()}
