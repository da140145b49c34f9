import asyncio
from types import SimpleNamespace

import pytest

from shop_chassis import long_poll


@pytest.mark.parametrize(
    ("decided_at", "answer", "pauses"),
    [(0, "paid", []), (2, "paid", [1, 2]), (99, "pending", [1, 2, 4, 5, 5])],
)
async def test_the_client_backs_off_until_an_outcome_or_its_time_is_up(
    monkeypatch, decided_at, answer, pauses
):
    slept = []

    async def sleep(seconds):
        slept.append(seconds)

    async def ask():
        return "paid" if sum(slept) >= decided_at else "pending"

    monkeypatch.setattr(long_poll, "asyncio", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(long_poll, "monotonic", lambda: sum(slept))
    got = await long_poll.poll(
        await ask(), ask, is_pending="pending".__eq__, backoff=(1, 5), within=20
    )
    assert (got, slept) == (answer, pauses)


async def test_the_server_answers_without_slow_work_and_leaves_it_running():
    quick, slow = (asyncio.create_task(asyncio.sleep(seconds)) for seconds in (0, 60))
    await long_poll.hold([quick, slow])
    assert (quick.done(), slow.done()) == (True, False)
    slow.cancel()
