import pytest

from tests.api.members import Member
from tests.clients import Shopper


@pytest.fixture
def member(stack):
    with Member(stack) as client:
        yield client


@pytest.fixture
def stranger(stack):
    """A client with no token."""
    with Shopper(stack) as client:
        del client.headers["authorization"]
        yield client


@pytest.fixture(scope="session")
def sku(staff):
    """A product at 55.55 that does not run out."""
    return staff.new_product(price_minor=55_55, available=1_000_000)
