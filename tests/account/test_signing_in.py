import asyncio
from collections import Counter

import pytest

from shop_account.accounts import Accounts
from shop_account.domain import STAFF_EMAIL, WRONG_PASSWORDS
from shop_account.passwords import Passwords
from shop_account.rate_limit import RateLimiter, prune_buckets
from shop_account.staff import ensure_staff
from shop_chassis import deadline
from shop_chassis.errors import Conflict, Invalid, Refused, Unavailable

OWASP = ["argon2id", "v=19", "m=19456,t=2,p=1"]


async def outcome(accounts, password, email="rina@example.com"):
    try:
        await accounts.sign_in(email, password)
    except Refused as refusal:
        return refusal.cause
    return "signed in"


async def use_up_guesses(database, email="rina@example.com"):
    for _ in range(WRONG_PASSWORDS.burst):
        await RateLimiter(database, WRONG_PASSWORDS).acquire(email)


async def test_a_new_account_signs_in_and_is_not_staff(accounts, rina):
    assert await accounts.sign_in("rina@example.com", "monsoon rain") == rina
    assert (rina.name, rina.staff) == ("Rina", False)


async def test_of_several_sign_ups_with_one_address_one_succeeds(accounts):
    tries = (accounts.sign_up("rina@example.com", f"password {n}", "Rina") for n in range(3))
    results = await asyncio.gather(*tries, return_exceptions=True)
    assert [each.cause for each in results if isinstance(each, Conflict)] == ["email-taken"] * 2


async def test_a_short_password_is_told_the_least_length(accounts):
    with pytest.raises(Invalid, match="at least 8 characters"):
        await accounts.sign_up("rina@example.com", "1234567", "Rina")


async def test_a_password_is_the_same_in_any_unicode_form(accounts):
    await accounts.sign_up("rina@example.com", "সম\u09df caf\u00e9 \uff11", "Rina")
    assert await outcome(accounts, "সম\u09af\u09bc cafe\u0301 1") == "signed in"


async def test_an_unknown_address_costs_the_same_hash_as_a_wrong_password(accounts, rina, hashes):
    assert await outcome(accounts, "guess") == "wrong-credentials"
    assert await outcome(accounts, "guess", "nobody@example.com") == "wrong-credentials"
    assert hashes == [("guess", OWASP)] * 2


async def test_guesses_sent_together_to_two_replicas_share_one_limit(database, accounts, rina):
    replicas = accounts, Accounts(database, Passwords())
    guesses = (outcome(replicas[n % 2], f"guess {n % 4}") for n in range(40))
    told = Counter(await asyncio.gather(*guesses))
    assert told == {"wrong-credentials": 10, "too-many-attempts": 30}


async def test_a_right_guess_behind_too_many_wrong_ones_is_not_revealed(database, rina):
    class Overtaken(Passwords):
        async def verify(self, *arguments):
            await use_up_guesses(database)
            return await super().verify(*arguments)

    assert await outcome(Accounts(database, Overtaken()), "monsoon rain") == "too-many-attempts"


async def test_the_throttle_lifts_within_one_interval_however_often_it_refused(
    database, accounts, rina, hashes
):
    await use_up_guesses(database)
    for _ in range(20):
        assert await outcome(accounts, "guess") == "too-many-attempts"
    assert hashes == []
    assert await outcome(accounts, "guess", "other@example.com") == "wrong-credentials"

    earlier = "UPDATE throttles SET empty_at = empty_at - $1::interval"
    await database.write("test", earlier, WRONG_PASSWORDS.every)
    assert await outcome(accounts, "monsoon rain") == "signed in"


async def test_an_unknown_address_is_throttled_like_any_other(database, accounts):
    await use_up_guesses(database, "nobody@example.com")
    assert await outcome(accounts, "guess", "nobody@example.com") == "too-many-attempts"


async def test_only_drained_throttles_are_forgotten(database):
    await use_up_guesses(database)
    await database.write("test", "INSERT INTO throttles VALUES ('sign-in', 'old', '2020-01-01')")
    await prune_buckets(database)
    kept = await database.read("test", "SELECT email FROM throttles")
    assert [row["email"] for row in kept] == ["rina@example.com"]


async def test_many_right_sign_ins_at_once_all_succeed_and_share_hashes(accounts, rina, hashes):
    told = await asyncio.gather(*(outcome(accounts, "monsoon rain") for _ in range(100)))
    assert set(told) == {"signed in"}
    assert len(hashes) < 50


async def test_a_hash_that_nobody_waits_for_is_not_started(passwords, hashes):
    ahead = asyncio.create_task(passwords.verify("a@example.com", "first", None))
    await asyncio.sleep(0)
    with deadline.within(0.001), pytest.raises(Unavailable, match=deadline.EXPIRED):
        await passwords.verify("b@example.com", "second", None)
    await ahead
    assert [password for password, _ in hashes] == ["first"]


async def test_staff_follow_the_secret_and_their_address_cannot_be_taken(
    database, passwords, accounts
):
    await ensure_staff(database, passwords, "first secret")
    before = await accounts.sign_in(STAFF_EMAIL, "first secret")
    await ensure_staff(database, passwords, "second secret")
    with pytest.raises(Conflict):
        await accounts.sign_up(STAFF_EMAIL, "my own password", "Me")

    assert before.staff
    after = await accounts.sign_in(STAFF_EMAIL, "second secret")
    assert after == before
    assert after.password_set_at > before.password_set_at
    await ensure_staff(database, passwords, "second secret")
    restarted = await accounts.sign_in(STAFF_EMAIL, "second secret")
    assert restarted.password_set_at == after.password_set_at
    assert await outcome(accounts, "first secret", STAFF_EMAIL) == "wrong-credentials"
