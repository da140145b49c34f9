import asyncio

import pytest

from shop.account.v1.events_pb2 import PasswordResetRequested
from shop_account.accounts import Accounts
from shop_account.domain import STAFF_EMAIL
from shop_account.passwords import Passwords
from shop_account.resets import Resets
from shop_account.staff import ensure_staff
from shop_chassis.errors import Denied, Invalid, NotFound
from shop_chassis.events.outbox import Outbox
from tests.account.test_signing_in import outcome, use_up_guesses


@pytest.fixture
def resets(database, passwords):
    return Resets(database, Outbox(database, lambda: None), passwords, "key")


async def announced(database):
    rows = await database.read("test", "SELECT body FROM outbox ORDER BY id")
    return [PasswordResetRequested.FromString(row["body"]) for row in rows]


async def new_token(database, resets):
    await resets.request("rina@example.com", "en")
    token, minutes_left = await resets.token_for((await announced(database))[-1].reset_id)
    assert minutes_left == 30
    return token


async def test_a_token_replaces_the_password_and_lifts_the_throttle(
    database, accounts, resets, rina
):
    await use_up_guesses(database)
    assert await resets.redeem(await new_token(database, resets), "winter mist") == rina
    assert await outcome(accounts, "winter mist") == "signed in"
    assert await outcome(accounts, "monsoon rain") == "wrong-credentials"


async def test_a_token_sent_several_times_at_once_works_once(database, resets, rina):
    token = await new_token(database, resets)
    tries = (resets.redeem(token, f"password {n}") for n in range(3))
    results = await asyncio.gather(*tries, return_exceptions=True)
    assert [each.cause for each in results if each != rina] == ["bad-reset-token"] * 2


async def test_a_sign_in_that_a_reset_overtakes_fails(database, resets, rina):
    class Overtaken(Passwords):
        async def verify(self, *arguments):
            await resets.redeem(await new_token(database, resets), "winter mist")
            return await super().verify(*arguments)

    assert await outcome(Accounts(database, Overtaken()), "monsoon rain") == "wrong-credentials"


async def test_using_one_link_voids_the_others(database, resets, rina):
    first, second = await new_token(database, resets), await new_token(database, resets)
    await resets.redeem(second, "winter mist")
    with pytest.raises(Invalid, match="expired or been used"):
        await resets.redeem(first, "summer heat")


async def test_a_short_password_does_not_use_up_the_link(database, resets, rina):
    token = await new_token(database, resets)
    with pytest.raises(Invalid, match="at least 8"):
        await resets.redeem(token, "short")
    assert await resets.redeem(token, "winter mist") == rina


async def test_an_expired_token_is_neither_sent_nor_accepted_nor_kept(database, resets, rina):
    token = await new_token(database, resets)
    await database.write("test", "UPDATE resets SET expires_at = now()")
    with pytest.raises(NotFound):
        await resets.token_for((await announced(database))[0].reset_id)
    with pytest.raises(Invalid, match="expired or been used"):
        await resets.redeem(token, "winter mist")
    await resets.prune_expired()
    assert await database.read("test", "SELECT FROM resets") == []


async def test_the_tables_alone_do_not_give_the_token(database, passwords, resets, rina):
    token = await new_token(database, resets)
    reset_id = (await announced(database))[0].reset_id
    without_the_key = Resets(database, None, passwords, "another key")
    assert (await resets.token_for(reset_id))[0] == token
    assert (await without_the_key.token_for(reset_id))[0] != token


@pytest.mark.parametrize("email", ["nobody@example.com", STAFF_EMAIL])
async def test_nothing_is_sent_to_a_stranger_or_to_staff(database, passwords, resets, email):
    await ensure_staff(database, passwords, "staff secret")
    await resets.request(email, "en")
    assert await announced(database) == []


@pytest.mark.parametrize("email", ["rina@example.com", "nobody@example.com"])
async def test_requests_are_throttled_with_or_without_an_account(resets, rina, email):
    tries = (resets.request(email, "en") for _ in range(8))
    results = await asyncio.gather(*tries, return_exceptions=True)
    assert [each.cause for each in results if isinstance(each, Denied)] == ["too-many-resets"] * 5
