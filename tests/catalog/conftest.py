import pytest

import shop_catalog
from tests.catalog.driver import Catalog


@pytest.fixture
async def catalog(scratch_database):
    return Catalog(await scratch_database(shop_catalog))
