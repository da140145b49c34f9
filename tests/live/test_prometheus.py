import subprocess

import httpx
import pytest

from shop_ops import project
from shop_ops.runtime import waiting
from shop_ops.runtime.local import programs
from tests.clients import eventually, free_ports


@pytest.fixture
def prometheus(stack, tmp_path):
    """A real one, with the committed configuration. Returns a function that queries it."""
    config = (project.ROOT / "deploy/prometheus.yml").read_text()
    (tmp_path / "prometheus.yml").write_text(config.replace("http://lab:8000", stack.url("lab")))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    program = programs.install(print, ("prometheus",)) / "prometheus"
    with subprocess.Popen([program, f"--web.listen-address={address}"], cwd=tmp_path) as server:
        try:
            eventually(lambda: waiting.answers(f"http://{address}/-/ready"), within=30)
            url = f"http://{address}/api/v1/query"
            yield lambda query: httpx.get(url, params={"query": query}).json()["data"]["result"]
        finally:
            server.kill()


@pytest.mark.long
def test_prometheus_finds_and_scrapes_every_service(stack, prometheus, staff, guest):
    guest.buy({staff.new_product(): 1})
    expected = {each.name for each in stack.runtime.instances() if each.probe_url} - {"lab-1"}
    assert len(expected) >= 11

    def scraped():
        return {row["metric"]["instance"] for row in prometheus("up == 1")}

    eventually(lambda: scraped() == expected, within=60)
    charges = 'sum(shop_calls_total{caller="payment", callee="provider", outcome="ok"}) > 0'
    eventually(lambda: prometheus(charges))
