"""`make test-compose` runs these with an engine. See engine.py."""

import shutil

import pytest

from tests.compose import engine
from tests.running.checkout import Checkout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    if not (shutil.which("docker") and engine.answers()):
        pytest.skip("No Docker engine answers. `make test-compose` starts one.")
    return Checkout(tmp_path_factory.mktemp("compose"))
