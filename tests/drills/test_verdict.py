import pytest

from shop_lab.drills import reading, report
from shop_lab.drills.measures import Answer, Measure, Record
from shop_lab.drills.thresholds import Threshold
from shop_lab.drills.verdict import Verdict
from shop_ops import project
from tests.drills.example import write_drill


def half(status, breaches=(), until=4):
    answers = [Answer("pages", n / 10, 0.02, status, False, False) for n in range(until * 10)]
    return Record(4, answers, {}, [(1, "kill <review>")], list(breaches))


@pytest.mark.parametrize(
    ("off", "on", "passed"),
    [
        (half(503), half(200), True),
        (half(200), half(200), False),  # the damage never appeared
        (half(503), half(503), False),  # the protection did nothing
        (half(503), half(200, until=1), False),  # nothing was measured
        (half(503, ["lost"]), half(200), True),
        (half(503), half(200, ["lost"]), False),
    ],
)
def test_a_drill_passes_only_if_the_damage_appears_and_then_is_gone(tmp_path, off, on, passed):
    verdict = Verdict.of("mine", reading.read(write_drill(tmp_path)), {"off": off, "on": on})
    assert verdict.as_json()["passed"] is passed


def test_a_threshold_converts_units_and_compares_with_off():
    assert Threshold.parse("at most 1s").holds(900, "ms", None)
    assert not Threshold.parse("at most 900ms").holds(1, "s", None)
    assert Threshold.parse("at most 20% of off").holds(19, "ms", 100)
    assert not Threshold.parse("at most 20% of off").holds(21, "ms", 100)


def test_a_counter_is_measured_by_its_increase_and_a_gauge_by_its_peak():
    record = half(200)
    record.readings["x"] = [(0, 100), (2, 900), (4, 180)]
    assert Measure(metric="shop_backlog").value("x", record) == 900
    assert Measure(metric="shop_calls_total").value("x", record) == 80
    assert Measure(metric="shop_calls_total", per="request").value("x", record) == 2


def test_the_page_needs_no_other_file_and_keeps_text_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr(project, "REPORTS", tmp_path)
    drill = reading.read(write_drill(tmp_path, ("title: ", "title: <script> ")))
    verdict = Verdict.of("mine", drill, {"off": half(503), "on": half(200)})
    page = report.write_page(verdict).read_text()
    assert "<polyline" in page and drill.code[0] in page
    assert "<script" not in page and "<review>" not in page and "http" not in page
