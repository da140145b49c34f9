import asyncio

import pytest

from shop_chassis.errors import Invalid


def product(sku, category, **more):
    return {"sku": sku, "name": sku, "category": category, **more}


async def test_a_change_leaves_alone_what_it_does_not_name(catalog):
    assert await catalog.put(product("A", "Fish", description="Fresh", picture="fish")) == [True]
    assert await catalog.put({"sku": "A", "name": "Hilsa", "picture": ""}) == [False]
    found = await catalog.get("A")
    assert (found.name, found.description, found.picture) == ("Hilsa", "Fresh", "")
    assert found.category.slug == "fish"
    assert (await catalog.get("B")).sku == ""


async def test_only_if_new_leaves_a_product_and_the_categories_as_they_are(catalog):
    await catalog.put(product("A", "Fish", category_bn="মাছ"))
    again = product("A", "Fish", name="Other", category_bn="অন্য", only_if_new=True)
    assert await catalog.put(again, product("B", "", only_if_new=True)) == [False, True]
    found = await catalog.get("A")
    assert (found.name, found.category.name_bn) == ("A", "মাছ")


async def test_two_changes_to_one_product_in_a_call_apply_in_order(catalog):
    assert await catalog.put(product("A", "Fish"), {"sku": "A", "name": "Rui"}) == [True, False]
    found = await catalog.get("A")
    assert (found.name, found.category.name) == ("Rui", "Fish")


@pytest.mark.parametrize("bad", [{"sku": "B"}, {"sku": "B", "name": "nul\0"}])
async def test_one_bad_change_refuses_them_all(catalog, bad):
    with pytest.raises(Invalid):
        await catalog.put(product("A", "Fish"), bad)
    assert await catalog.find() == []
    assert await catalog.rows("SELECT * FROM categories") == []


async def test_a_call_takes_500_products_and_no_more(catalog):
    changes = [product(f"P{n}", f"Shelf {n % 7}") for n in range(501)]
    with pytest.raises(Invalid, match="500"):
        await catalog.put(*changes)
    await catalog.put(*changes[:500])
    assert await catalog.find(page_size=100) == [f"P{n}" for n in range(500)]


async def test_the_longest_texts_fit_whatever_they_hold(catalog):
    many_words = " ".join(chr(0x4E00 + n) for n in range(1000))
    wide = "\N{ARABIC LIGATURE SALLALLAHOU ALAYHE WASALLAM}" * 200  # 18 letters each
    await catalog.put(
        product("A", wide, name=wide, description=many_words, description_bn="ক" * 2000),
        product("B", "", name="\N{GOTHIC LETTER AHSA}" * 200),
        product("C", "", name="\N{GOTHIC LETTER BAIRKAN}" * 200),
    )
    assert await catalog.find(sort="SORT_NAME", page_size=1) == ["A", "B", "C"]
    assert await catalog.find("ক" * 200) == ["A"]


async def test_different_categories_get_different_slugs(catalog):
    names = ["মাছ", "মাংস", "চাল", "চুল", "C++", "C#", "C 2", "🎁", "!!", "Rice & Dal"]
    await catalog.put(*(product(f"P{n}", name) for n, name in enumerate(names)))
    slugs = [category.slug for category in await catalog.categories()]
    assert slugs == "মাছ মাংস চাল চুল c c-2 c-2-2 category category-2 rice-dal".split()  # noqa: SIM905
    for n, (name, slug) in enumerate(zip(names, slugs, strict=True)):
        assert await catalog.find(category=name) == await catalog.find(category=slug) == [f"P{n}"]


async def test_one_name_in_any_case_or_form_is_one_category(catalog):
    await catalog.put(product("A", "Café"), product("B", " CAFE\u0301 "))
    await catalog.put(product("C", "café", category_bn="ক্যাফে"))
    await catalog.put(product("D", "Café", category_bn=""))
    assert [(c.slug, c.name, c.name_bn) for c in await catalog.categories()] == [
        ("cafe", "Café", "ক্যাফে")
    ]
    assert await catalog.find("ক্যাফে") == ["A", "B", "C", "D"]


async def test_only_categories_with_products_are_listed_oldest_first(catalog):
    await catalog.put(product("A", "Tea"), product("B", "Fish"), product("C", "Oil"))
    await catalog.put({"sku": "B", "category": ""})
    assert [category.name for category in await catalog.categories()] == ["Tea", "Oil"]
    assert not (await catalog.get("B")).HasField("category")


async def test_racing_calls_create_a_product_and_a_category_once(catalog):
    answers = await asyncio.gather(*(catalog.put(product("A", "Fish")) for _ in range(5)))
    assert sorted(answers) == [[False]] * 4 + [[True]]
    assert len(await catalog.categories()) == 1
