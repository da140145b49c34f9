"""deploy/kubernetes, under the overlay that `shop kubernetes` writes."""

import base64
import json
import subprocess

import pytest
import yaml

from shop_chassis import lifecycle
from shop_ops import connections, project, topology
from shop_ops.home import Home
from tests.clients import shop_command

pytestmark = pytest.mark.long

SITE = {
    "--image": "registry.example:5000/bazarghar:1",
    "--url": "https://shop.example",
    "--postgres": "postgresql://postgres:admin-secret@postgres.example/shop?sslmode=require",
    "--redis": "rediss://:redis-secret@redis.example",
    "--smtp": "smtp://mail.example:1025",
}
SERVICES = {
    name: part for name, part in topology.parts().items() if part.has_schema or name == "gateway"
}


def write_overlay(folder, check=True, **changes):
    options = SITE | {f"--{name}": value for name, value in changes.items()}
    arguments = (f"{name}={value}" for name, value in options.items())
    return shop_command(Home(folder), "kubernetes", folder, *arguments, check=check)


@pytest.fixture(scope="module")
def overlay(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes") / "my cluster"
    write_overlay(folder)
    return folder


@pytest.fixture(scope="module")
def stored(kubectl, overlay):
    """Applies the overlay. Gives the objects of some kinds by name, as the server holds them."""
    applied = kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", overlay)
    assert applied.stderr == ""

    def get(kinds):
        items = json.loads(kubectl("get", kinds, "-n", "bazarghar", "-o", "json").stdout)["items"]
        return {each["metadata"]["name"]: each for each in items}

    return get


@pytest.fixture(scope="module")
def pods(stored):
    return {name: each["spec"]["template"] for name, each in stored("deployments,jobs").items()}


@pytest.fixture(scope="module")
def given(stored, pods):
    """For each pod, its environment and its files."""
    values = {name: each["data"] for name, each in stored("configmaps").items()}
    for name, secret in stored("secrets").items():
        values[name] = {key: base64.b64decode(v).decode() for key, v in secret["data"].items()}
    found = {}
    for name, pod in pods.items():
        (container,), (volume,) = pod["spec"]["containers"], pod["spec"]["volumes"]
        environment = {each["name"]: each.get("value") for each in container.get("env", ())}
        for source in container.get("envFrom", ()):
            environment |= values[next(iter(source.values()))["name"]]
        folder = container["volumeMounts"][0]["mountPath"]
        files = {f"{folder}/{k}": v for k, v in values[volume["secret"]["secretName"]].items()}
        found[name] = environment, files
    return found


def test_the_pods_run_what_compose_runs_with_the_same_settings(pods, given):
    assert pods.keys() == {*SERVICES, "init", "seed"}
    for name, pod in pods.items():
        assert pod["spec"]["containers"][0]["args"] == topology.parts()[name].command
        assert pod["spec"]["containers"][0]["image"] == SITE["--image"]
    for name, part in SERVICES.items():
        needed = {key for key in part.environment if not key.startswith("OTEL_")}
        assert needed <= given[name][0].keys()


def test_every_pod_is_admitted_under_the_restricted_standard(kubectl, pods):
    def admit(spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
        create = "create", "-n", "bazarghar", "--dry-run=server", "-f", "-"
        return kubectl(*create, text=json.dumps(pod), check=False).stderr

    kubectl("create", "serviceaccount", "default", "-n", "bazarghar")  # a controller's job
    assert [admit(pod["spec"]) for pod in pods.values()] == [""] * len(pods)
    assert "violates PodSecurity" in admit(pods["order"]["spec"] | {"securityContext": {}})


def test_each_service_s_selectors_find_its_pods_and_no_others(stored, pods):
    def selected(labels):
        return [n for n, p in pods.items() if labels.items() <= p["metadata"]["labels"].items()]

    services, budgets, scalers = map(stored, ["services", "poddisruptionbudgets", "hpa"])
    for name in SERVICES:
        (spread,) = pods[name]["spec"]["topologySpreadConstraints"]
        assert selected(services[name]["spec"]["selector"]) == [name]
        assert selected(budgets[name]["spec"]["selector"]["matchLabels"]) == [name]
        assert selected(spread["labelSelector"]["matchLabels"]) == [name]
        assert scalers[name]["spec"]["scaleTargetRef"]["name"] == name


def test_each_pod_gets_its_own_secrets_and_only_init_the_superuser(given, overlay):
    for name in [*SERVICES, "seed"]:
        own = (overlay / "secrets" / name).iterdir()
        assert given[name][1] == {f"/secrets/{name}/{f.name}": f.read_text() for f in own}
    assert [name for name in given if "admin-secret" in repr(given[name])] == ["init"]
    assert not any(path.endswith(".key") for path in given["init"][1])


def test_a_pod_is_given_time_to_drain(pods):
    draining = lifecycle.NOTICE + 2 * lifecycle.FINISH_REQUESTS + lifecycle.FINISH_JOBS
    for name in SERVICES:
        spec = pods[name]["spec"]
        waiting = spec["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"]
        assert waiting + draining < spec["terminationGracePeriodSeconds"]


def test_the_pools_fit_the_connection_limit_that_the_docs_ask_for(stored, given):
    deployments, scalers = stored("deployments"), stored("hpa")
    total = sum(connections.OTHERS.values())
    for name in (name for name, part in SERVICES.items() if part.has_schema):
        surge = deployments[name]["spec"]["strategy"]["rollingUpdate"]["maxSurge"]
        most = scalers[name]["spec"]["maxReplicas"]
        # Pods that are draining no longer count as replicas, and still hold their connections.
        total += (2 * most + surge) * int(given[name][0]["SHOP_POOL_SIZE"])
    assert (
        f"`max_connections` of at least {total}"
        in (project.ROOT / "docs/run/kubernetes.md").read_text()
    )


def test_writing_the_overlay_again_changes_no_secret(tools, overlay):
    def build():
        return subprocess.check_output([tools / "kustomize", "build", overlay])

    before = build()
    write_overlay(overlay)
    assert build() == before
    assert list(yaml.safe_load_all(before))


@pytest.mark.parametrize(
    "change",
    [
        {"image": "bazarghar"},
        {"url": "shop.example"},
        {"postgres": "postgresql://postgres.example/shop"},
        {"redis": "redis://:secret@redis.example:port"},
        {"smtp": "smtp://mail.example\nSHOP_HOST=x"},
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_written(tmp_path, change):
    refused = write_overlay(tmp_path / "new", check=False, **change)
    assert f"--{next(iter(change))} " in refused.stderr
    assert not list(tmp_path.glob("new/*"))
