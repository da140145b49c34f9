import pytest

import shop_notification
from shop_chassis.events.inbox import Inbox
from shop_notification import consumers


@pytest.fixture
async def database(scratch_database):
    return await scratch_database(shop_notification)


@pytest.fixture
def inbox(database):
    return Inbox("order", database, {**consumers.FROM_ORDER, **consumers.FROM_ACCOUNT})
