import pytest

from shop.catalog.v1 import catalog_pb2 as pb
from shop_chassis.errors import Conflict


async def begin(catalog, *skus):
    items = [{"sku": sku, "complete": True} for sku in skus]
    answer = await catalog.rpc.begin_edit(pb.BeginEditRequest(items=items))
    return answer.edit, [target.sku for target in answer.targets]


async def put(catalog, edit, **change):
    request = pb.PutProductsRequest(changes=[{"sku": "TEA", **change}], edit=edit)
    return (await catalog.rpc.put_products(request)).created[0]


async def test_edits_that_overlap_end_as_if_they_had_run_in_turn(catalog):
    (first, _), (second, spelled) = await begin(catalog, "TEA"), await begin(catalog, "tea")
    assert spelled == ["TEA"]
    assert await put(catalog, second, name="Second", only_if_new=True)
    assert not await put(catalog, first, name="Overtaken", only_if_new=True)

    (third, _), (fourth, _) = await begin(catalog, "TEA"), await begin(catalog, "TEA")
    await put(catalog, fourth, name="Fourth")
    await put(catalog, third, name="Third", description="Late, but alone in its field.")
    tea = await catalog.get("TEA")
    assert (tea.name, tea.description) == ("Fourth", "Late, but alone in its field.")


async def test_stored_twins_stay_apart_and_no_third_is_made(catalog):
    await catalog.name(TEA="Upper", other="Lower")
    await catalog.rows("UPDATE products SET sku = 'tea' WHERE sku = 'other'")
    edit, spelled = await begin(catalog, "tea", "TEA")
    assert spelled == ["tea", "TEA"]
    await put(catalog, edit, sku="tea", name="Edited")
    assert [(await catalog.get(sku)).name for sku in spelled] == ["Edited", "Upper"]
    with pytest.raises(Conflict, match="Tea could mean TEA/tea"):
        await begin(catalog, "Tea")
    with pytest.raises(Conflict, match="already"):
        await catalog.name(Tea="Third")


async def test_a_create_that_an_unfinished_one_overtook_is_told_to_try_again(catalog):
    (first, _), _ = await begin(catalog, "TEA"), await begin(catalog, "TEA")
    with pytest.raises(Conflict, match="has not finished"):
        await put(catalog, first, name="First", only_if_new=True)
    again, _ = await begin(catalog, "TEA")
    assert await put(catalog, again, name="First", only_if_new=True)
