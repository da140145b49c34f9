"""The real service and the real Mailpit. Run with `-m long -s` to see what an e-mail costs."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import psutil
import pytest

ORDERS = 3000


def cpu_seconds(stack, name):
    return sum(psutil.Process(stack.instances.find(name)[0].pid).cpu_times()[:2])


@pytest.mark.long
async def test_a_backlog_of_orders_is_all_mailed(breakable, staff):
    sku = staff.new_product(available=ORDERS)
    breakable.instances.freeze("notification")
    with ThreadPoolExecutor(32) as threads:
        ids = list(threads.map(lambda _: staff.buy({sku: 1})["id"], range(ORDERS)))

    connection = await asyncpg.connect(breakable.database_url())
    sent = """SELECT count(sent_at) FROM notification.messages
              WHERE order_id IN (SELECT unnest($1::uuid[]))"""
    before = {name: cpu_seconds(breakable, name) for name in ("notification", "mail")}
    started = time.monotonic()
    breakable.instances.thaw("notification")
    while (count := await connection.fetchval(sent, ids)) < ORDERS:
        assert time.monotonic() < started + 60, f"{count} of {ORDERS} were sent"
        await asyncio.sleep(0.1)
    await connection.close()

    assert count == ORDERS
    print(f"\n{ORDERS / (time.monotonic() - started):.0f} e-mails a second")
    for name, seconds in before.items():
        print(f"{name}: {(cpu_seconds(breakable, name) - seconds) / ORDERS * 1000:.2f} ms each")
