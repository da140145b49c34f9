import pytest

from tests.chaos.load import Crowd


@pytest.fixture
async def shoppers(breakable):
    shoppers = await Crowd(breakable).gather()
    yield shoppers
    shoppers.client.close()
