"""Each of these starts a whole throwaway shop."""

import json
import os
import signal
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest

from tests.clients import SHOP, eventually
from tests.drills.example import write_drill

pytestmark = pytest.mark.long


def start(folder, *arguments):
    """The throwaway shop is made in `folder`, and the user's own would be."""
    environment = {**os.environ, "TMPDIR": str(folder), "SHOP_HOME": str(folder / "own")}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [SHOP, "drill", *arguments]
    return subprocess.Popen(command, env=environment, text=True, start_new_session=True, **pipes)


def read_until(drill, words):
    return next(line for line in drill.stderr if words in line)


def test_a_users_drills_run_and_one_whose_damage_never_appears_fails(tmp_path):
    good = write_drill(tmp_path).rename(tmp_path / "good.yaml")
    harmless = write_drill(tmp_path, ("review.fallback: off", "review.fallback: on"))
    drill = start(tmp_path, str(good), str(harmless), "--json")
    output, errors = drill.communicate()
    first, second = json.loads(output)["drills"]
    assert (first["passed"], second["passed"], drill.returncode) == (True, False, 1), errors
    assert first["off"]["failed_pages"] >= 90 > second["off"]["failed_pages"]
    assert "<svg" in Path(first["report"]).read_text()
    assert sorted(each.name for each in tmp_path.iterdir()) == ["good.yaml", "my drill.yaml"]


def test_an_answer_that_changes_is_counted_as_wrong(tmp_path):
    file = write_drill(
        tmp_path,
        ('"/products/{sku}"', '"/api/v1/products/{sku}", unchanged: price_minor'),
        ("kill: review", "clear: faults"),
        ("label: no fallback", "sql: UPDATE pricing.prices SET price_minor = price_minor + 1"),
        ("of: failed", "of: wrong"),
        ("at least 90%", "at least 30"),
        ("at most 1%", "exactly 0"),
    )
    output, errors = start(tmp_path, str(file), "--json").communicate()
    assert json.loads(output)["passed"], output + errors


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_paused_drill_can_be_watched_and_leaves_nothing_however_it_ends(tmp_path, ending):
    drill = start(tmp_path, "chatty", "--pause")
    try:
        url = read_until(drill, "Watch it at").split()[-1]
        read_until(drill, "Press Enter")
        assert httpx.get(url).status_code == 200
        pids = [int(file.read_text()) for file in tmp_path.glob("*/run/*.pid")]
        assert len(pids) > 10
    finally:
        os.killpg(drill.pid, ending)
    assert "Traceback" not in drill.communicate()[1]
    assert drill.returncode != 0
    eventually(lambda: not any(tmp_path.iterdir()) and not any(map(psutil.pid_exists, pids)), 30)
