import pytest

from shop_lab.drills import loader
from shop_ops import project
from shop_ops.errors import ShopError
from shop_ops.home import Home
from tests.clients import shop_command
from tests.drills.example import EXAMPLE, write_drill


@pytest.mark.parametrize("name", loader.built_in())
def test_a_built_in_drill_explains_itself_and_names_code_that_exists(name):
    _, drill = loader.find(name)
    assert drill.explanation and drill.code
    assert [path for path in drill.code if not (project.ROOT / path).exists()] == []
    assert drill.setup("off") != drill.setup("on")
    assert f"`{name}`" in (project.ROOT / "docs/learn/drills.md").read_text()


def test_off_and_on_are_keys_and_off_is_still_a_policy_value(tmp_path):
    drill = loader.read(write_drill(tmp_path))
    off, on = (drill.setup(arm).policy_document() for arm in ("off", "on"))
    assert off["calls"]["gateway"]["review"]["fallback"] is False
    assert "fallback" not in on["calls"]["gateway"]["review"]


def test_an_arm_adds_to_what_both_have(tmp_path):
    drill = loader.read(write_drill(tmp_path))
    assert drill.setup("off").set.keys() == {"cache.ttl", "calls.gateway.review.fallback"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("duration: 4s", "duraton: 4s", "did you mean `duration`?"),
        ("duration: 4s", "duration: 4", "is not a duration"),
        ("rate: 20", "rate: -1", "greater than 0"),
        ("rate: 20", "rate: 20, rate: 30", "`rate` is given twice"),
        ("rate: 20", "rate: 20, do: checkout", "exactly one of: get, do"),
        ('"/products/{sku}"', '"http://example.com/"', "write a path"),
        ("kill: review", "kill: reviews", "'reviews' is not one of: edge, gateway"),
        ("kill: review", "kill: review-2", "there is no review-2"),
        ("kill: review", "kill: review, delay: 1s", "only a `fault` takes this"),
        ("kill: review", "fault: review", "say which fault"),
        ("kill: review", "fault: review, crash_at: 'after:review.pot'", "mean review.put?"),
        ("at: 1s", "at: 9s", "`duration` is only 4s"),
        ("review.fallback: off", "review.falback: off", "the rules of a call are"),
        ("cache.ttl: 0s", "cache.ttl: soon", "is not a duration"),
        ("label: no fallback", "policy: reckless", "not one of: default, naive"),
        ("label: no fallback", "run: {review: python -m nowhere}", "no module nowhere"),
        ("label: no fallback", "run: {redis: python -m json}", "'redis' is not one of"),
        ("of: failed", "of: sadness", "'sadness' is not one of"),
        ("of: failed", "metric: shop_calls", "shop_calls_total"),
        ("from: 2s", "load: carts", "'carts' is not one of: pages"),
        ("at least 90%", "lots", "is no threshold"),
        ("at least 90%", "at least 90ms", "is in %"),
        ("at least 90%", "at least 90% of off", "only `on` can be compared"),
        ("at least 90%", ">= 90%", "expected"),
    ],
)
def test_a_mistake_is_reported_with_its_file_line_and_cause(tmp_path, old, new, cause):
    file = write_drill(tmp_path, (old, new))
    line = EXAMPLE[: EXAMPLE.index(old)].count("\n") + 1
    with pytest.raises(ShopError) as refusal:
        loader.read(file)
    assert str(refusal.value).startswith(f"{file}:{line}: ")
    assert cause in str(refusal.value)


def test_a_drill_that_expects_no_damage_is_refused(tmp_path):
    with pytest.raises(ShopError, match="a threshold for `off`"):
        loader.read(write_drill(tmp_path, ("off: at least 90%", "")))


@pytest.mark.parametrize(
    "content", [b"", b"- a list", b"\xff\xfe\x00", b"a: &a [*a]", b"a: 2027-13-45", b"#" * 200_000]
)
def test_a_file_that_is_no_drill_is_refused_by_name(tmp_path, content):
    (file := tmp_path / "odd.yaml").write_bytes(content)
    with pytest.raises(ShopError, match=r"odd\.yaml"):
        loader.read(file)


def test_the_command_lists_the_drills_and_starts_nothing_for_a_bad_one(tmp_path):
    home = Home(tmp_path / "home")
    listed = [line.split()[0] for line in shop_command(home, "drill").stdout.splitlines()[:-2]]
    assert listed == list(loader.built_in())
    refused = shop_command(home, "drill", "slow-prices", check=False)
    assert refused.returncode == 1
    assert refused.stderr.startswith("shop: slow-prices is no file, and not one of: slow-pricing")
