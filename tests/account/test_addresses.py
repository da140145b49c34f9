import asyncio
from uuid import uuid4

import pytest

from shop_account.addresses import Addresses
from shop_chassis.errors import Conflict, NotFound


@pytest.fixture
def addresses(database):
    return Addresses(database)


async def test_the_same_text_saved_many_times_at_once_is_one_address(addresses, rina):
    ids = await asyncio.gather(*(addresses.save(rina.id, "Dhanmondi") for _ in range(8)))
    assert len(set(ids)) == 1
    assert await addresses.of(rina.id) == {"Dhanmondi": ids[0]}


async def test_the_limit_holds_under_a_race_and_deleting_makes_room(addresses, rina):
    tries = (addresses.save(rina.id, f"Road {n}") for n in range(30))
    results = await asyncio.gather(*tries, return_exceptions=True)
    refusals = {str(each) for each in results if isinstance(each, Conflict)}
    assert refusals == {"An account holds 20 addresses at most. Delete one first."}
    saved = await addresses.of(rina.id)
    assert len(saved) == 20

    await addresses.delete(rina.id, saved.popitem()[1])
    await addresses.save(rina.id, "Sylhet")
    assert list(await addresses.of(rina.id)) == ["Sylhet", *saved]


async def test_a_repeated_request_gets_its_first_answer_whatever_came_between(addresses, rina):
    saving, deleting = str(uuid4()), str(uuid4())
    saved = await addresses.save(rina.id, "Sylhet", saving)
    await addresses.delete(rina.id, saved, deleting)
    assert await addresses.save(rina.id, "Sylhet", saving) == saved
    await addresses.delete(rina.id, saved, deleting)
    assert await addresses.of(rina.id) == {}
    with pytest.raises(NotFound):
        await addresses.delete(rina.id, saved, str(uuid4()))
