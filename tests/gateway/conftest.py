import pytest

from shop_chassis.redis_client import open_redis


class Recorded:
    """Stands in for the gateway's `Commands`, and keeps each one so that a test can repeat it."""

    dependency = None

    def __init__(self, client):
        self.client, self.sent = client, []

    async def __call__(self, command):
        self.sent.append(command)
        pipeline = self.client.pipeline(transaction=False)
        return (await pipeline.execute_command(*command).execute())[0]


@pytest.fixture
async def redis(stores):
    """An empty database of the stack's Redis, which the shop does not use."""
    async with open_redis(stores.redis_url().removesuffix("/0") + "/9", None, timeout=5) as client:
        yield Recorded(client)
        await client.flushdb()
