"""One stack for the whole run, in a private folder whose name has a space.

Set SHOP_TEST_HOME to keep it running between runs; `shop roll` then gives it changed code.
With --monolith the same tests run against one process.
"""

import os
import uuid
from pathlib import Path

import asyncpg
import pytest
from hypothesis import settings

from shop_chassis.calls.breaker import State
from shop_chassis.database import Database
from shop_chassis.faults import Faults
from shop_chassis.migrations import migrate
from shop_chassis.service import OWN_MIGRATIONS
from shop_ops.home import Home
from shop_ops.stack import Stack
from tests.clients import Shopper, Staff, eventually, samples

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--monolith", action="store_true", help="run the shop as one process")


def pytest_collection_modifyitems(config, items):
    if config.option.monolith:
        items[:] = [item for item in items if "stack" in item.fixturenames]
        for item in items:
            if item.get_closest_marker("separate_processes"):
                item.add_marker(pytest.mark.skip("it is about services that run apart"))


@pytest.fixture(scope="session")
def stores(tmp_path_factory, pytestconfig):
    """The stack, with Postgres, Redis and Mailpit running at least."""
    kept = os.environ.get("SHOP_TEST_HOME")
    stack = Stack(Home(Path(kept) if kept else tmp_path_factory.mktemp("stack") / "test home"))
    try:
        runtime, monolith = stack.home.state().runtime or "local", pytestconfig.option.monolith
        stack.up(runtime, port=0, only=["init", "mail"], monolith=monolith)
        yield stack
    finally:
        if not kept:
            stack.down()


@pytest.fixture(scope="session")
def stack(stores):
    """The whole shop."""
    stores.up(port=0)
    return stores


@pytest.fixture
def breakable(stack):
    """The whole shop, for a test that kills things, injects faults or changes the policy."""
    yield stack
    stack.instances.heal()
    # A breaker that the test opened would refuse the next test's first call until it cools off.
    instances = stack.runtime.instances()
    eventually(lambda: all(s != State.OPEN for _, s in samples(instances, "shop_breaker_state")))


@pytest.fixture(scope="session")
def staff(stack):
    with Staff(stack) as client:
        yield client


@pytest.fixture
def guest(stack):
    with Shopper(stack) as client:
        yield client


@pytest.fixture
async def scratch_database(stores):
    """Makes a `Database` on an empty schema of its own, with the given package's tables."""
    admin = await asyncpg.connect(stores.database_url("postgres"))
    made = {}

    async def make(package=None):
        schema = f"scratch_{uuid.uuid4().hex}"
        await admin.execute(f"CREATE SCHEMA {schema}")
        url = stores.database_url("postgres")
        made[schema] = database = Database(schema, url, None, 5, Faults(schema, schema))
        await database.open()
        its_own = [Path(package.__file__).parent / "migrations"] if package else []
        await migrate(database, [*OWN_MIGRATIONS, *its_own])
        return database

    yield make
    for schema, database in made.items():
        database.close()
        await admin.execute(f"DROP SCHEMA {schema} CASCADE")
    await admin.close()
