import json

import pytest

from shop_lab.bench.run import Target
from shop_lab.capacity import Usage, plan
from shop_ops.home import Home
from tests.clients import shop_command

COSTS = {
    "works": {
        "browse_cold": {"cpu_ms_by_part": {"gateway": 1, "order": 0}, "sql": 0.5, "sql_ms": 2},
        "paid_orders": {
            "cpu_ms_by_part": {"gateway": 1, "order": 2},
            "sql": 0.5,
            "sql_ms": 2,
            "more": {"bytes_each": 2000},
        },
    }
}


def test_a_million_daily_users():
    needs = plan(1_000_000, Usage(), COSTS, pool_size=5)
    assert round(needs.peak_requests) == 1736
    assert round(needs.peak_sql) == 868
    assert needs.busy_connections == pytest.approx(1736 * 0.002, abs=0.01)
    assert needs.instances == {"gateway": 3, "order": 2}
    assert needs.pooled_connections == 10
    assert needs.gigabytes_a_year == pytest.approx(73)


def test_the_command_prefers_this_machines_costs_to_the_shipped_ones(tmp_path):
    home, asked = Home(tmp_path), ("capacity", "--daily-users", "1000000")
    assert "Run `shop bench`" in shop_command(home, *asked).stdout
    (home.folder("bench") / "last.json").write_text(json.dumps(COSTS))
    assert json.loads(shop_command(home, *asked, "--json").stdout)["instances"]["gateway"] == 3


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        (Target("rate", 0.34, 0.35, 0.55), "missed"),
        (Target("rate", 0.35, 0.35, 0.55), "reached"),
        (Target("rate", 0.60, 0.35, 0.55), "aim met"),
        (Target("wait", 26, 25, 10, higher_is_better=False), "missed"),
        (Target("wait", 9, 25, 10, higher_is_better=False), "aim met"),
    ],
)
def test_a_miss_is_reported_as_a_miss(target, verdict):
    assert target.verdict == verdict
