import asyncpg
import pytest

from shop_ops import connections, topology
from shop_ops.errors import ShopError
from shop_ops.home import State
from tests.clients import shop_command
from tests.running.checkout import pids


@pytest.fixture
def nine_pools(monkeypatch):
    """So that the sums below still hold once a service is added."""
    parts = topology.parts()
    owners = ["order", "catalog", *(name for name, part in parts.items() if part.has_schema)]
    kept = {name: parts[name] for name in ["postgres", *list(dict.fromkeys(owners))[:9]]}
    monkeypatch.setattr(topology, "parts", lambda: kept)


def test_the_last_replica_that_fits_is_allowed_and_the_next_is_refused(nine_pools):
    # Eight other pools of 5, a stand-in's 5 and 10 for the rest leave 45 of 100.
    connections.require_room(State(), "order", 9)
    with pytest.raises(ShopError, match="could need 105 connections, and Postgres allows 100"):
        connections.require_room(State(), "order", 10)


def test_other_services_replicas_and_pool_sizes_count(nine_pools):
    state = State(replicas={"catalog": 3}, environment={"catalog": {"SHOP_POOL_SIZE": "11"}})
    connections.require_room(state, "order", 3)
    with pytest.raises(ShopError, match="33  catalog, 3 × 11"):
        connections.require_room(state, "order", 4)


@pytest.mark.separate_processes
def test_scale_refuses_with_the_sum_and_starts_nothing(stack):
    before = pids(stack)
    refused = shop_command(stack.home, "scale", "order", "12", check=False)
    assert refused.returncode == 1
    assert "60  order, 12 × 5" in refused.stderr
    assert pids(stack) == before


async def test_the_sum_uses_the_server_s_real_limit_and_reserve(stores):
    connection = await asyncpg.connect(stores.database_url("postgres"))
    most = await connection.fetchval("SHOW max_connections")
    reserve = await connection.fetchval("SHOW superuser_reserved_connections")
    await connection.close()
    assert int(most) == connections.limit(stores.home.state())
    assert int(reserve) == connections.OTHERS["Postgres's reserve"]
