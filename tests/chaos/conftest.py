import pytest

from tests.chaos.load import VerifyingShoppers


@pytest.fixture
async def shoppers(breakable):
    shoppers = await VerifyingShoppers(breakable).prepare()
    yield shoppers
    shoppers.client.close()
