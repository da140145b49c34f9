import pytest

from tests.pages.visitor import Visitor


@pytest.fixture
def visitor(stack):
    with Visitor(stack) as client:
        yield client


@pytest.fixture
def stranger(stack):
    with Visitor(stack) as client:
        yield client


@pytest.fixture(scope="session")
def clerk(stack):
    with Visitor(stack) as client:
        client.fill("/sign-in", **stack.staff())
        yield client
