import pytest

from tests.browsing import browser, new_page, page  # noqa: F401
from tests.live.lab import Lab


@pytest.fixture
def lab(stack):
    with Lab(stack) as client:
        yield client
