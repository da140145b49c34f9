"""What a power cut or a full disk leaves behind needs no repair by hand."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from redis import Redis

from shop_ops import project
from shop_ops.home import Home
from shop_ops.stack import Stack
from tests.clients import Staff, eventually, shop_command
from tests.running.checkout import pids, processes_of, states

pytestmark = pytest.mark.long

PARTS = ["postgres", "redis", "mail"]


@pytest.fixture
def own(tmp_path):
    """A stack with the stores running."""
    stack = Stack(Home(tmp_path / "home"))
    try:
        stack.up("local", 0, only=PARTS)
        yield stack
    finally:
        stack.down()
    assert processes_of(stack.home) == []


def cut_power(stack):
    supervisor = psutil.Process(pids(stack)["redis-1"]).parent()
    supervisor.suspend()
    everything = [supervisor, *supervisor.children(recursive=True)]
    for process in everything:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    eventually(lambda: not processes_of(stack.home))


def redis_of(stack):
    return Redis.from_url(stack.redis_url())


def append_only_file(stack):
    return max(stack.home.path.glob("redis/appendonlydir/*.incr.aof"))


def test_every_file_that_holds_no_data_may_be_empty_or_zeros(own):
    redis_of(own).set("cart", "ghee")
    patterns = "run/*", "locks/*", "state.json", "edge/**/*", "postgres/data/postmaster.*"
    for zeros in 0, 512:
        cut_power(own)
        for pattern in patterns:
            for file in filter(os.path.isfile, own.home.path.glob(pattern)):
                file.write_bytes(bytes(zeros))
        Stack(own.home).up(port=0, only=PARTS)
        assert [states(own)[f"{name}-1"] for name in PARTS] == ["ready"] * 3
        assert redis_of(own).get("cart") == b"ghee"


@pytest.mark.parametrize("in_the_home", [False, True])  # such as a shell, to look at the damage
def test_a_process_that_now_has_one_of_our_numbers_is_left_alone(own, in_the_home):
    # PostgreSQL minds only a process of its own user.
    user = (own.home.path / "postgres/data").stat().st_uid
    folder = own.home.path / "redis" if in_the_home else None
    cut_power(own)
    with subprocess.Popen(["sleep", "300"], user=user, cwd=folder) as stranger:
        try:
            for file in [*own.home.path.glob("**/*.pid"), own.home.path / "agent.pid"]:
                rest = file.read_text().partition("\n")[2] if file.exists() else ""
                file.write_text(f"{stranger.pid}\n{rest}")
                if in_the_home:
                    os.utime(file, (0, 0))  # as they are from before the power cut
            assert set(states(own).values()) == {"stopped"}
            own.up(only=PARTS)
            assert states(own)["postgres-1"] == "ready"
            own.down()
            assert psutil.Process(stranger.pid).status() == psutil.STATUS_SLEEPING
        finally:
            stranger.kill()


def test_redis_drops_an_unfinished_write_and_keeps_every_finished_one(own):
    torn = b"*3\r\n$3\r\nSET\r\n$4\r\ntorn\r\n$9\r\nabc"
    tails = [bytes(1), bytes(3_000_000), torn, torn + bytes(4096), b"*1\r\n$5\r\nMULTI\r\n\0\0"]
    for number, tail in enumerate(tails):
        redis_of(own).rpush("kept", b"%d\n\0" % number)
        own.instances.kill("redis")
        with append_only_file(own).open("ab") as file:
            file.write(tail)
        own.instances.start("redis")
    assert redis_of(own).lrange("kept", 0, -1) == [b"%d\n\0" % n for n in range(len(tails))]
    assert not redis_of(own).exists("torn")


def test_damage_before_the_end_of_the_file_is_reported_and_nothing_is_cut(own):
    redis_of(own).set("first", "1")
    redis_of(own).set("second", "2")
    own.instances.kill("redis")
    file = append_only_file(own)
    damaged = file.read_bytes().replace(b"$5\r\nfirst", bytes(9))
    file.write_bytes(damaged)
    refused = shop_command(own.home, "start", "redis", check=False)
    assert "redis-1 keeps exiting" in refused.stderr
    assert "redis-check-aof" in refused.stderr
    assert file.read_bytes() == damaged


def test_the_shop_recovers_by_itself_from_a_full_disk(tmp_path):
    private = ["unshare", "--mount"]
    if not shutil.which("unshare") or subprocess.call([*private, "true"]):
        pytest.skip("A small disk of its own takes a mount namespace, and so root on Linux.")
    scenario = [sys.executable, "-m", "tests.running.test_power_cuts", tmp_path]
    done = subprocess.run([*private, *scenario], cwd=project.ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def fill_a_small_disk(folder):
    """Runs in a mount namespace of its own."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", folder], check=True)
    stack = Stack(Home(folder / "home"))

    def fill():
        with suppress(OSError), (folder / "ballast").open("ab", buffering=0) as ballast:
            while True:
                ballast.write(bytes(2**20))

    try:
        stack.up("local", 0)
        with Staff(stack) as staff:
            sku = staff.new_product(available=10_000)
            before = staff.buy({sku: 1})
            redis = pids(stack)["redis-1"]
            supervisor = psutil.Process(redis).parent()
            fill()
            eventually(lambda: staff.order({sku: 1}).status_code == 503, 60)
            eventually(lambda: pids(stack)["redis-1"] != redis, 60)
            psutil.Process(pids(stack)["pricing-1"]).kill()  # a crash, while nothing can be written
            for command in ["status"], ["up"], ["roll", "order"], ["start", "redis"]:
                said = shop_command(stack.home, *command, check=False).stderr
                assert f"The disk that holds {stack.home.path} is full" in said
                assert "Traceback" not in said
            (folder / "ballast").unlink()

            eventually(lambda: set(states(stack).values()) == {"ready"}, 90)
            assert supervisor.is_running()
            eventually(lambda: staff.buy({sku: 1}), 60)
            assert staff.reaches(before["id"], "paid") == before
        eventually(lambda: shop_command(stack.home, "audit"), 60)
        fill()
        shop_command(stack.home, "down")
        assert processes_of(stack.home) == []
    finally:
        (folder / "ballast").unlink(missing_ok=True)
        stack.down()


if __name__ == "__main__":
    fill_a_small_disk(Path(sys.argv[1]))
