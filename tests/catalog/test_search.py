import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shop_catalog.words import words
from shop_chassis.errors import Invalid

GOODS = [
    ("HILSA-1KG", "Padma Hilsa", "পদ্মার ইলিশ", "Fish", "মাছ"),
    ("RICE-5", "Miniket Rice 5kg", "মিনিকেট চাল ৫ কেজি", "Grains", "শস্য"),
    ("COMB", "Men's Comb", "চুল আঁচড়ানোর চিরুনি", "", ""),
    ("COFFEE", "Nescafé Crème", "কফি", "Drinks", "পানীয়"),
    ("ICE", "Ice", "বরফ", "Drinks", ""),
    ("RACK", "Shoe Rack", "জুতার র\u200d্যাক", "Home", ""),
    ("LAMP", "Festival Lamp", "উৎসবের বাতি", "Home", ""),
    ("MANGO", "Himsagar Mango 100%", "হিমসাগর আম", "Fruit", ""),
]


@pytest.fixture
async def shelves(catalog):
    fields = "sku", "name", "name_bn", "category", "category_bn"
    await catalog.put(*(dict(zip(fields, row, strict=True)) for row in GOODS))
    return catalog


async def found_by(catalog, searches):
    return {text: " ".join(await catalog.find(text)) for text in searches}


async def test_search_forgives_how_a_word_is_written(shelves):
    expected = {
        "HILSA padma": "HILSA-1KG",
        "nescafe creme": "COFFEE",
        "NESCAFE\u0301": "COFFEE",
        "\N{FULLWIDTH LATIN CAPITAL LETTER R}ice": "RICE-5",
        "mens": "COMB",
        "mangoes": "MANGO",
        "mini": "RICE-5",
        "pad hil": "HILSA-1KG",
        "ইলি": "HILSA-1KG",
        unicodedata.normalize("NFD", "আঁচড়ানোর"): "COMB",
        "আঁচ\u09dcানোর": "COMB",
        "র্যাক": "RACK",
        "র\u200c্যাক": "RACK",
        "উত্\u200dসবের": "LAMP",
        "rice ৫": "RICE-5",
        "5 KG": "RICE-5",
        "5কেজি": "RICE-5",
    }
    assert await found_by(shelves, expected) == expected


async def test_search_forgives_a_typo(shelves):
    expected = {
        "ইলিস": "HILSA-1KG",
        "ঈলিশ": "HILSA-1KG",
        "hilsha": "HILSA-1KG",
        "hlsa": "HILSA-1KG",
        "miniket rcie": "RICE-5",
        "miniket ruce": "RICE-5",
        "miniket rack": "",
        "miniket ice": "RICE-5",  # both are words, but no product has the two
        "hemsagor": "MANGO",
        "drniks": "ICE COFFEE",
        "submarine": "",
        "101": "",
    }
    assert await found_by(shelves, expected) == expected


async def test_a_word_that_is_spelt_right_is_not_corrected(shelves):
    expected = {"rice": "RICE-5", "চাল": "RICE-5", "চুল": "COMB"}
    assert await found_by(shelves, expected) == expected
    assert await shelves.find("rice", category="drinks") == []
    assert await shelves.find("icce", category="drinks") == ["ICE"]


async def test_search_finds_by_sku_and_by_category(shelves):
    expected = {"hilsa-1kg": "HILSA-1KG", "মাছ": "HILSA-1KG", "home rack": "RACK", "grain": "RICE-5"}
    assert await found_by(shelves, expected) == expected


async def test_signs_are_only_text(shelves):
    nothing = ["%", "_", "'", '"', "\\", "\0", ":*", "!", "&|", "()", "^", "#", "' OR 1=1 --"]
    expected = dict.fromkeys(nothing, "") | {
        "@1": "HILSA-1KG",  # by the number in its SKU
        "@2": "",  # not category 2
        "100%": "MANGO",
        "!ice": "ICE",
        "rice | lamp": "",
        "padma\0hilsa\\": "HILSA-1KG",
    }
    assert await found_by(shelves, expected) == expected
    for text in nothing:
        assert await shelves.find(category=text) == []


@given(st.text())
def test_words_hold_nothing_that_a_query_could_read_as_syntax(text):
    assert not set("".join(words(text))) & set("'\\\0 ^@#:*&|!()")
    assert words(unicodedata.normalize("NFD", text)) == words(unicodedata.normalize("NFC", text))


async def test_better_matches_come_first(catalog):
    await catalog.put(
        {"sku": "described", "name": "Mug", "description": "For tea"},
        {"sku": "shelved", "name": "Darjeeling", "category": "Tea"},
        {"sku": "prefix", "name": "Teapot"},
        {"sku": "long", "name": "Green tea with jasmine"},
        {"sku": "short", "name": "Black tea"},
        {"sku": "TEA", "name": "A gift box of many things"},
        {"sku": "other", "name": "Steak"},
    )
    best_first = ["TEA", "short", "long", "prefix", "shelved", "described"]
    for size in 1, 2, 24:
        assert await catalog.find("tea", page_size=size) == best_first


async def test_a_renamed_product_is_found_by_its_new_name_only(catalog):
    await catalog.name(A="Lentils")
    await catalog.name(A="Chickpeas")
    assert await found_by(catalog, ["lentils", "chickpeas"]) == {"lentils": "", "chickpeas": "A"}


async def test_a_search_past_the_limits_is_refused(catalog):
    for cause, search in {
        "search-too-long": {"words": "a" * 501},
        "bad-page-size": {"page_size": 101},
        "bad-sort": {"sort": 99},
    }.items():
        with pytest.raises(Invalid) as refusal:
            await catalog.page(**search)
        assert refusal.value.cause == cause
