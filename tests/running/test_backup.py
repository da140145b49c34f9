import asyncio
import json
import time

import asyncpg
import pytest

from shop_ops.home import Home
from shop_ops.stack import Stack
from tests.chaos.load import VerifyingShoppers
from tests.clients import Staff, shop_command
from tests.running.checkout import pids


@pytest.fixture
def empty(tmp_path):
    """Stores and roles, but no table."""
    stack = Stack(Home(tmp_path / "empty home"))
    try:
        stack.up("local", port=0, only=["init"])
        yield stack
    finally:
        stack.down()


async def orders(stack):
    connection = await asyncpg.connect(stack.database_url())
    rows = await connection.fetch('SELECT id::text, status FROM "order".orders')
    await connection.close()
    return dict(map(tuple, rows))


def audit(stack):
    report = json.loads(shop_command(stack.home, "audit", "--json", check=False).stdout)
    assert report["ok"], report


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda whole: whole[: len(whole) // 2], "the data is as it was"),
        (lambda whole: b"sku,name\n", "is not a backup"),
    ],
)
@pytest.mark.long
def test_a_bad_file_costs_neither_data_nor_uptime(stack, staff, guest, tmp_path, spoil, message):
    file = tmp_path / "shop.dump"
    shop_command(stack.home, "backup", file)
    assert file.stat().st_mode & 0o077 == 0
    file.write_bytes(spoil(file.read_bytes()))
    order, before = guest.buy({staff.new_product(): 1}), pids(stack)
    refused = shop_command(stack.home, "restore", file, check=False)
    assert refused.returncode == 1
    assert message in refused.stderr
    assert pids(stack) == before
    guest.reaches(order["id"], "paid")


def test_a_backup_overwrites_no_other_kind_of_file(stack, tmp_path):
    (tmp_path / "notes").write_text("mine")
    refused = shop_command(stack.home, "backup", tmp_path / "notes", check=False)
    assert "is not a backup" in refused.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.long
async def test_a_backup_taken_under_load_restores_into_an_empty_stack(
    stack, staff, empty, tmp_path
):
    sku = staff.new_product()
    file, shoppers = tmp_path / "shop.dump", await VerifyingShoppers(stack).prepare()
    async with shoppers.sending(shoppers.checkout, 100):
        await asyncio.sleep(5)
        told_paid = {each.order_id for each in shoppers.attempts if each.status == 201}
        # So that one order, at least, is caught between its steps.
        slow = (await asyncio.to_thread(staff.order, {sku: 1}, card="tok_slow")).json()["id"]
        await asyncio.to_thread(shop_command, stack.home, "backup", file)
        await asyncio.sleep(1)
    shoppers.client.close()
    assert [each for each in shoppers.recorder.samples if not each.answered] == []

    started = time.monotonic()
    shop_command(empty.home, "restore", file)
    took = time.monotonic() - started
    audit(empty)
    restored = await orders(empty)
    print(f"\nRestored {len(restored):,} orders ({file.stat().st_size:,} bytes) in {took:.1f} s")
    assert told_paid
    assert {restored[each] for each in [*told_paid, slow]} == {"paid"}
    assert set(restored) < set(await orders(stack))
    with Staff(empty) as there:
        there.buy({sku: 1})


@pytest.mark.long
async def test_a_restore_takes_back_what_came_later_and_can_itself_be_undone(empty, tmp_path):
    def buy():
        with Staff(empty) as staff:
            return staff.buy({staff.new_product(): 1})["id"]

    empty.up()
    early = buy()
    shop_command(empty.home, "backup", tmp_path / "early")
    empty.instances.kill("review")  # so the later order's event is still in Redis, unread
    late = buy()

    shop_command(empty.home, "restore", tmp_path / "early")
    assert await orders(empty) == {early: "paid"}
    audit(empty)

    shop_command(empty.home, "backup", "--replaced", tmp_path / "late")
    shop_command(empty.home, "restore", tmp_path / "late")
    assert await orders(empty) == {early: "paid", late: "paid"}
    audit(empty)
