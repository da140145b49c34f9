"""What sessions may take in Redis, and what a change of password does to them."""

import asyncio
from uuid import uuid4

import orjson
import pytest

from shop.account.v1.account_pb2 import Account
from shop_account.staff import PASSWORD_SET_AT
from shop_chassis.errors import Denied
from shop_gateway.facade import sessions as module


@pytest.fixture
def sessions(redis):
    return module.Sessions(redis, "a key")


@pytest.fixture
def account():
    return Account(id=str(uuid4()), email="rina@example.com", password_set_at=1000)


async def test_tombstones_are_bounded_but_one_that_guards_orders_is_never_dropped(
    redis, sessions, monkeypatch
):
    monkeypatch.setattr(module, "MAX_TOMBSTONES", 5)
    buyers = [sessions.new_guest() for _ in range(7)]
    for buyer in buyers:
        await sessions.end(buyer)
    for _ in range(20):
        await sessions.end(latest := sessions.new_guest(), has_orders=False)
    assert len(await redis.client.keys("sessions:*")) == 7 + 5
    assert [await sessions.find(each.token) for each in (*buyers, latest)] == [None] * 8


async def test_one_session_too_many_ends_the_accounts_oldest(sessions, account, monkeypatch):
    monkeypatch.setattr(module, "MAX_SESSIONS", 3)
    oldest = await sessions.open(account)
    await asyncio.sleep(0.002)  # ages are kept in milliseconds
    others = [await sessions.open(account) for _ in range(3)]
    assert [await sessions.find(each.token) for each in (oldest, *others)] == [None, *others]


async def test_a_sign_in_that_a_reset_overtakes_gets_no_session(sessions, account):
    await sessions.end_earlier(Account(id=account.id, password_set_at=2000))
    with pytest.raises(Denied):
        await sessions.open(account)


async def test_a_staff_session_lasts_until_a_later_password_is_published(redis, sessions, account):
    account.staff = True
    session = await sessions.open(account)
    await redis.client.set(PASSWORD_SET_AT, 1000)
    assert await sessions.find(session.token) == session
    await redis.client.set(PASSWORD_SET_AT, 1001)
    assert await sessions.find(session.token) is None


@pytest.mark.parametrize("staff", [False, True])
async def test_the_record_keeps_the_shape_that_every_version_reads(redis, sessions, account, staff):
    account.staff = staff
    await sessions.open(account)
    (record,) = await redis.client.hvals(f"sessions:{account.id}")
    assert orjson.loads(record) == [account.email, "", staff, False]
