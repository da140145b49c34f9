"""Consumers that are down for a fresh home's first start: review, and the guide's own service."""

import asyncio
import json
import re
import sys
from dataclasses import replace

import asyncpg
import pytest
from redis import Redis

from shop_chassis.settings import Settings
from shop_ops import topology
from shop_ops.bootstrap.roles import create_roles
from shop_ops.contracts.files import subscriptions
from shop_ops.errors import ShopError
from tests.clients import Shopper, eventually
from tests.live.poison import sql
from tests.running.checkout import Checkout

OTHERS = ["seed", "order", "payment", "provider", "notification", "mail"]
START_OTHERS = f"from shop_ops.stack import Stack; Stack().up('local', 0, only={OTHERS})"


def add_rewards(checkout):
    """Follow docs/extend/adding-a-service.md."""
    guide = (checkout.root / "docs/extend/adding-a-service.md").read_text()
    for name, text in re.findall(r"```\w+\n(?://|--|#) (\S+)\n(.*?)```", guide, re.S):
        file = checkout.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.exists():
            text = file.read_text().replace("\nservices:\n", f"\nservices:\n{text}")
        file.write_text(text)
    proto = "proto/shop/rewards/v1/rewards.proto"
    checkout.run(sys.executable, "-m", "grpc_tools.protoc", "-Iproto", "--python_out=proto", proto)
    checkout.environment["PYTHONPATH"] += f":{checkout.root}/services/rewards"


@pytest.fixture
def checkout(tmp_path):
    checkout = Checkout(tmp_path)
    yield checkout
    checkout.shop("down")


def buy(stack, orders):
    with Shopper(stack) as guest:
        sku = guest.get("/products").json()["items"][0]["sku"]
        return [guest.buy({sku: 1}) for _ in range(orders)]


def age_the_outbox(stack):
    sql(stack, """UPDATE "order".outbox SET created_at = created_at - interval '1 minute'""")


@pytest.mark.long
def test_a_consumer_that_starts_late_misses_nothing_and_can_be_removed(checkout, tmp_path):
    compose = checkout.root / "docker-compose.yml"
    without_rewards = compose.read_text()
    add_rewards(checkout)
    checkout.run(sys.executable, "-c", START_OTHERS)
    stack = checkout.stack
    orders = buy(stack, 20)

    # Backdating an event that is still on its way would put it behind its consumer's horizon.
    on_its_way = """SELECT count(*) FROM "order".outbox
                    WHERE id NOT IN (SELECT event_id FROM catalog.inbox)
                       OR id NOT IN (SELECT event_id FROM notification.inbox)"""
    eventually(lambda: sql(stack, on_its_way) == 0, 30)
    age_the_outbox(stack)
    with Redis.from_url(stack.redis_url()) as redis:
        redis.flushall()
        eventually(lambda: redis.exists("events:order:horizon"), 30)  # set after each pruning
    report = json.loads(checkout.shop("audit", "--json", "--wait", "0", check=False).stdout)
    for consumer in "review", "rewards":
        assert f"20 events have not reached {consumer}" in report["unfinished"]

    checkout.shop("backup", tmp_path / "shop.dump")
    checkout.shop("restore", tmp_path / "shop.dump")
    checkout.shop("audit")
    assert sql(stack, "SELECT count(*) FROM review.purchases") == 20
    points = sum(order["total_minor"] // 100_00 for order in orders)
    assert sql(stack, "SELECT sum(total) FROM rewards.points") == points > 0

    checkout.shop("kill", "rewards")
    compose.write_text(without_rewards)
    checkout.shop("kill", "order")
    with Redis.from_url(stack.redis_url()) as redis:
        assert redis.xgroup_destroy("events:order", "rewards")
    sql(stack, """DELETE FROM "order".subscribers WHERE name = 'rewards'""")
    checkout.shop("start", "order")
    checkout.shop("up")
    buy(stack, 1)
    checkout.shop("audit")
    age_the_outbox(stack)
    eventually(lambda: sql(stack, 'SELECT count(*) FROM "order".outbox') == 0)


@pytest.mark.long
async def test_init_waits_for_a_table_that_is_in_use(stores):
    url, secrets = stores.database_url("postgres"), stores.home.path / "secrets"
    reader = await asyncpg.connect(url)
    async with reader.transaction():
        await reader.execute('LOCK "order".subscribers')
        init = asyncio.create_task(create_roles(Settings(database_url=url, secrets=secrets)))
        assert await asyncio.wait([init], timeout=1) == (set(), {init})
    await init
    await reader.close()


@pytest.mark.parametrize("python", [["python"], ["python3", "-u"]])
def test_a_contract_that_names_no_producer_is_refused_with_its_file(monkeypatch, tmp_path, python):
    (tmp_path / "shop_typo").mkdir()
    (tmp_path / "shop_typo/contract.yaml").write_text("events: [{of: ordr.v1.OrderPaid}]")
    monkeypatch.syspath_prepend(tmp_path)
    part = replace(topology.parts()["review"], command=[*python, "-m", "shop_typo"])
    monkeypatch.setitem(topology.parts(), "typo", part)
    with pytest.raises(ShopError, match=r"shop_typo/contract\.yaml .* no service 'ordr'"):
        subscriptions()
