import pytest

from tests.upgrade.installation import RELEASES
from tests.upgrade.scenario import Upgrade


@pytest.mark.long
@pytest.mark.usefixtures("checkout")  # which skips where no engine answers
@pytest.mark.parametrize("commit", RELEASES)
def test_released_volumes_a_backup_and_a_service_work_with_this_code(tmp_path, commit):
    Upgrade(tmp_path, commit, "compose").run()
