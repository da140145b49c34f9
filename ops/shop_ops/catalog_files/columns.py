"""The columns of a product file, and the headings that people give them."""

import unicodedata

REQUIRED = ("sku", "name", "category", "price", "stock")
OPTIONAL = ("name_bn", "category_bn", "description", "description_bn", "picture")
NUMBERS = ("price", "stock")

_PRICES = ("price", "unit price", "selling price", "দাম", "মূল্য")
_IN_TAKA = ("", "taka", "in taka", "tk", "in tk", "bdt", "in bdt", "৳", "টাকা")
_HEADINGS = {
    "sku": ["sku", "product sku", "sku code", "code", "product code", "item code", "কোড"],
    "name": ["name", "product", "product name", "item name", "title", "নাম", "পণ্যের নাম"],
    "category": ["category", "category name", "product category", "বিভাগ", "ক্যাটাগরি"],
    "price": [f"{price} {unit}" for price in _PRICES for unit in _IN_TAKA],
    "stock": ["stock", "in stock", "stock qty", "qty", "quantity", "available", "মজুদ", "স্টক"],
    "description": ["description", "product description", "বিবরণ"],
    "picture": ["picture"],
    **{
        f"{text}_bn": [
            heading
            for language in ("bn", "bengali", "bangla")
            for heading in (f"{text} {language}", f"{language} {text}")
        ]
        for text in ("name", "category", "description")
    },
}


def _key(heading: str) -> str:
    """Letters, digits and currency signs. The signs stay so that "Price ($)" is not "price"."""
    folded = unicodedata.normalize("NFKC", heading).casefold()
    return "".join(c for c in folded if unicodedata.category(c).startswith(("L", "M", "N", "Sc")))


_COLUMNS = {_key(each): column for column, headings in _HEADINGS.items() for each in headings}


def column_of(heading: str) -> str | None:
    return _COLUMNS.get(_key(heading))
