import pytest

from tests.chaos.load import Crowd


@pytest.fixture
async def crowd(breakable):
    crowd = await Crowd(breakable).gather()
    yield crowd
    crowd.client.close()
