import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from shop_chassis.policy import CacheRules, CallRules
from shop_gateway.policy import GatewayServingRules
from shop_ops import call_sites, policies, project
from shop_ops.errors import ShopError
from shop_order.policy import QueueRules
from tests.clients import eventually, shop_command


def changed(*assignments):
    return policies.changed(policies.default(), policies.parse_changes(list(assignments)))


@pytest.mark.parametrize(
    ("assignment", "reason"),
    [
        ("calls.gateway.pricing.timeout=300", "is not a duration"),
        ("calls.gateway.pricing.timeout=0ms", "greater than 0"),
        ("calls.gateway.pricing.timeuot=1s", "the rules of a call are timeout"),
        ("calls.gateway.prizing.timeout=1s", "no service 'prizing'"),
        ("calls.any.any.attempts=-1", "greater than or equal to 1"),
        ("calls.any.any.budget=.nan", "budget"),
        ("queue.depth=lots", "queue.depth"),
        ("queue.size=5", "queue.size is not a setting"),
        ("cache.ttl=3s", "cache.ttl: it is given twice"),
        ("timeout", "is not KEY=VALUE"),
    ],
)
def test_an_invalid_change_is_refused_with_its_reason(assignment, reason):
    with pytest.raises(ShopError, match=re.escape(reason)):
        changed("cache.ttl=2s", assignment)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("queue: {depth: 5}\ncache: {ttl: 1s}\nqueue: {rate: 9}", "twice, on lines 1 and 3"),
        ("calls:\n  any:\n    any: {attempts: 1}\n    'any': {budget: 1}", "`any` is given twice"),
        ("queue: {depth: 5}\nqueue.depth: 6", "queue.depth: it is given twice"),
        ("queue: &again {depth: *again}", "queue.depth.depth.depth is not a setting"),
    ],
)
def test_a_file_that_would_lose_a_setting_is_refused(tmp_path, text, reason):
    (file := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ShopError, match=re.escape(reason)):
        policies.named(str(file))


def test_a_section_with_every_line_commented_out_changes_nothing(tmp_path):
    (file := tmp_path / "mine.yaml").write_text("queue:\n  # depth: 5\ncalls:\n  gateway:\n")
    assert policies.named(str(file)) == policies.default()


def test_a_key_may_override_one_that_was_merged_in(tmp_path):
    hops = "pricing: &slow {attempts: 4, timeout: 1s}, review: {<<: *slow, attempts: 5}"
    (file := tmp_path / "mine.yaml").write_text(f"calls: {{gateway: {{{hops}}}}}")
    rules = policies.load(policies.named(str(file))).call("gateway", "review")
    assert (rules.attempts, rules.timeout) == (5, 1)


def test_the_more_specific_rule_wins():
    policy = policies.load(changed("calls.gateway.pricing.attempts=5", "calls.any.any.attempts=1"))
    assert policy.call("gateway", "pricing").attempts == 5
    assert policy.call("order", "pricing").attempts == 1


def test_an_unwise_policy_is_allowed_with_a_warning():
    assert list(policies.warnings(policies.default())) == []
    (warning,) = policies.warnings(changed("calls.gateway.pricing.timeout=5s"))
    assert "above serving.read_timeout" in warning


@pytest.mark.parametrize("hop", ["gateway.payment", "pricing.gateway", "order.postgres", "any.lab"])
def test_a_rule_for_a_call_that_nobody_makes_gets_a_warning(hop):
    real = "calls.order.pricing.attempts=3", "calls.any.mail.attempts=3"
    (warning,) = call_sites.unused_hops(changed(f"calls.{hop}.attempts=3", *real))
    assert warning.startswith(f"calls.{hop} changes nothing")


def test_changes_that_are_made_at_once_all_take_effect(stores):
    rules = {"queue.depth": 7, "queue.concurrency": 8, "cache.entries": 9, "queue.rate": 10}
    try:
        with ThreadPoolExecutor() as threads:
            list(
                threads.map(
                    lambda rule: stores.control.switches.change_policy(dict([rule])), rules.items()
                )
            )
        assert stores.control.switches.policy() == policies.changed(policies.default(), rules)
    finally:
        stores.control.switches.set_policy(policies.default())


@pytest.mark.parametrize("name", ["default", "naive"])
def test_a_shown_policy_can_be_used_again(tmp_path, name):
    file = tmp_path / "mine.yaml"
    file.write_text(yaml.safe_dump(policies.named(name), sort_keys=False), encoding="utf-8-sig")
    mine, original = (policies.load(policies.named(each)) for each in (str(file), name))
    for hop in ("gateway", "pricing"), ("order", "payment"), ("payment", "provider"):
        assert mine.call(*hop) == original.call(*hop)


def test_every_setting_is_documented():
    manual = (project.ROOT / "docs/run/policy.md").read_text()
    for rules in CallRules, GatewayServingRules, CacheRules, QueueRules:
        assert [name for name in rules.model_fields if f"`{name}`" not in manual] == []


def test_a_policy_is_applied_live_and_refused_whole(breakable, staff, guest):
    sku = staff.new_product()
    shop_command(breakable.home, "fault", "pricing", "--error", "--from", "gateway")
    eventually(lambda: guest.get(f"/products/{sku}").json()["degraded"] == ["pricing"])
    assert guest.buy({sku: 1})["total_minor"] == 17_000

    no_fallback = "calls.gateway.pricing.fallback=off"
    refused = shop_command(breakable.home, "policy", "set", no_fallback, "cache.ttl=x", check=False)
    assert refused.returncode == 1
    assert "cache.ttl" in refused.stderr
    assert guest.get(f"/products/{sku}").status_code == 200

    shop_command(breakable.home, "policy", "set", no_fallback)
    eventually(lambda: guest.get(f"/products/{sku}").status_code == 503, within=2)
