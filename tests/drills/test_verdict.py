import pytest

from shop_lab.drills import loader, report
from shop_lab.drills.measures import ArmResult, Measure
from shop_lab.drills.thresholds import Threshold
from shop_lab.drills.verdict import Verdict
from shop_lab.traffic.samples import Recorder, Sample
from shop_ops import project
from tests.drills.example import write_drill


def arm(status, breaches=(), until=4):
    samples = [Sample("pages", n / 10, 0.02, status, False, False) for n in range(until * 10)]
    return ArmResult(4, Recorder(samples), {}, [(1, "kill <review>")], list(breaches))


@pytest.mark.parametrize(
    ("off", "on", "passed"),
    [
        (arm(503), arm(200), True),
        (arm(200), arm(200), False),  # the damage never appeared
        (arm(503), arm(503), False),  # the protection did nothing
        (arm(503), arm(200, until=1), False),  # nothing was measured
        (arm(503, ["lost"]), arm(200), True),
        (arm(503), arm(200, ["lost"]), False),
    ],
)
def test_a_drill_passes_only_if_the_damage_appears_and_then_is_gone(tmp_path, off, on, passed):
    verdict = Verdict.of("mine", loader.read(write_drill(tmp_path)), {"off": off, "on": on})
    assert verdict.as_json()["passed"] is passed


def test_a_threshold_converts_units_and_compares_with_off():
    assert Threshold.parse("at most 1s").holds(900, "ms", None)
    assert not Threshold.parse("at most 900ms").holds(1, "s", None)
    assert Threshold.parse("at most 20% of off").holds(19, "ms", 100)
    assert not Threshold.parse("at most 20% of off").holds(21, "ms", 100)


def test_a_counter_is_measured_by_its_increase_and_a_gauge_by_its_peak():
    result = arm(200)
    result.readings["x"] = [(0, 100), (2, 900), (4, 180)]
    assert Measure(metric="shop_backlog").value("x", result) == 900
    assert Measure(metric="shop_calls_total").value("x", result) == 80
    assert Measure(metric="shop_calls_total", per="request").value("x", result) == 2


def test_the_page_needs_no_other_file_and_keeps_text_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr(project, "REPORTS", tmp_path)
    drill = loader.read(write_drill(tmp_path, ("title: ", "title: <script> ")))
    verdict = Verdict.of("mine", drill, {"off": arm(503), "on": arm(200)})
    page = report.write_page(verdict).read_text()
    assert "<polyline" in page and drill.code[0] in page
    assert "<script" not in page and "<review>" not in page and "http" not in page
