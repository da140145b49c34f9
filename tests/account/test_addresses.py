import asyncio
from uuid import uuid4

import pytest

from shop.account.v1 import account_pb2 as pb
from shop_account.addresses import Addresses
from shop_chassis.errors import Conflict, NotFound
from shop_lab.faults import steps_of


@pytest.fixture
def addresses(database):
    return Addresses(database)


async def save(addresses, owner, text, key=""):
    request = pb.SaveAddressRequest(account_id=owner.id, text=text, request_id=key)
    return (await addresses.save(request)).address.id


async def delete(addresses, owner, address_id, key=""):
    request = pb.DeleteAddressRequest(account_id=owner.id, address_id=address_id, request_id=key)
    await addresses.delete(request)


def test_a_crash_can_be_injected_at_either_change():
    assert {"address.save", "address.delete"} <= set(steps_of("account"))


async def test_the_same_text_saved_many_times_at_once_is_one_address(addresses, rina):
    ids = await asyncio.gather(*(save(addresses, rina, "Dhanmondi") for _ in range(8)))
    assert len(set(ids)) == 1
    assert await addresses.of(rina.id) == {"Dhanmondi": ids[0]}


async def test_the_limit_holds_under_a_race_and_deleting_makes_room(addresses, rina):
    tries = (save(addresses, rina, f"Road {n}") for n in range(30))
    results = await asyncio.gather(*tries, return_exceptions=True)
    refusals = {str(each) for each in results if isinstance(each, Conflict)}
    assert refusals == {"An account holds 20 addresses at most. Delete one first."}
    saved = await addresses.of(rina.id)
    assert len(saved) == 20

    await delete(addresses, rina, saved.popitem()[1])
    await save(addresses, rina, "Sylhet")
    assert list(await addresses.of(rina.id)) == ["Sylhet", *saved]


async def test_a_repeated_request_gets_its_first_answer_whatever_came_between(addresses, rina):
    saving, deleting = str(uuid4()), str(uuid4())
    saved = await save(addresses, rina, "Sylhet", saving)
    await delete(addresses, rina, saved, deleting)
    assert await save(addresses, rina, "Sylhet", saving) == saved
    await delete(addresses, rina, saved, deleting)
    assert await addresses.of(rina.id) == {}
    with pytest.raises(NotFound):
        await delete(addresses, rina, saved, str(uuid4()))
