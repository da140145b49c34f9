import pytest

from tests.upgrade.installation import RELEASES
from tests.upgrade.scenario import Upgrade


@pytest.mark.long
@pytest.mark.parametrize("commit", RELEASES)
def test_a_released_home_backup_and_service_work_with_this_code(tmp_path, commit):
    Upgrade(tmp_path, commit, "local").run()
