"""A load test's shape: its stages, its thresholds and its summary.

Locust's own `--users` is the highest rate in arrivals a second, and `--run-time` the whole length.
"""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from locust import LoadTestShape, events
from locust.env import Environment
from locust.runners import WORKER_REPORT_INTERVAL, MasterRunner, WorkerRunner

from kit import open_files, table
from kit.catalog import ShopNotReady, catalog, stock_own_products
from kit.shopper import API_TIMEOUT
from kit.stats import SERVED, Outcome, Window, stats

SPAWN_RATE = 100_000  # users started a second
PROGRESS_EVERY = 5  # seconds

# Each user picks its own moment in the second, so starting them together makes no burst.
logging.getLogger("locust.runners").addFilter(lambda r: "spawn rate is very" not in r.getMessage())


@dataclass(frozen=True)
class Stage:
    name: str
    rate: float
    seconds: float


class Shape(LoadTestShape):
    abstract = True
    use_common_options = True

    rate: int  # the defaults of --users and --run-time
    seconds: int
    max_p99_ms = 1000
    flash_units = 0  # of the flash sale's product

    def stages(self, rate: int, seconds: int) -> list[Stage]:
        return [Stage("steady", rate, seconds)]

    def missed_thresholds(self, stages: list[tuple[str, Window]], whole: Window) -> Iterator[str]:
        """The thresholds that the run has missed."""
        failed, p99 = 1 - whole.share(*SERVED, Outcome.REFUSED), whole.percentile(0.99)
        if failed * 100 > self.options.max_failed:
            yield f"{failed:.1%} failed, and --max-failed allows {self.options.max_failed:g}%"
        if p99 > self.options.max_p99:
            yield f"p99 was {p99:,} ms, and --max-p99 allows {self.options.max_p99:,} ms"

    def findings(self, stages: list[tuple[str, Window]], whole: Window) -> list[str]:
        """Lines to print under the table."""
        return []

    def should_stop(self) -> bool:
        return False

    def __init__(self) -> None:
        super().__init__()
        open_files.raise_limit()
        self.began: list[tuple[str, float]] = []  # each stage so far, and its start
        self.ended: float | None = None
        self._shown_until = 0.0
        self._summary = ["FAILED: no traffic was sent."]
        events.init_command_line_parser.add_listener(self._add_options)
        events.init.add_listener(self._attach)

    def tick(self) -> tuple[int, float] | None:
        if not self.began and not self._prepare():
            return None
        now = time.time()
        recent = stats.between(now - 2 - self._report_delay, now)
        out_of_files = recent.counts[open_files.OUT_OF_FILES]
        stage = None if self.ended or out_of_files or self.should_stop() else self._stage_now()
        if stage:
            if not self.began or self.began[-1][0] != stage.name:
                self.began.append((stage.name, now))
            self._show_progress(now - self._report_delay)
            return max(1, round(stage.rate)), SPAWN_RATE
        self.ended = self.ended or now
        waited = now - self.ended - self._report_delay
        all_done = waited > 0 and not stats.between(self.began[0][1], now).unfinished
        return None if all_done or waited > API_TIMEOUT else (0, SPAWN_RATE)

    def windows(self) -> list[tuple[str, Window]]:
        ends = [at for _, at in self.began[1:]] + [self.ended or time.time()]
        return [(n, stats.between(at, end)) for (n, at), end in zip(self.began, ends, strict=False)]

    @property
    def options(self) -> Any:
        return self._environment.parsed_options

    @property
    def host(self) -> str:
        return str(self._environment.host or self._environment.user_classes[0].host).rstrip("/")

    def _add_options(self, parser: Any) -> None:
        parser.set_defaults(num_users=self.rate, run_time=self.seconds)
        add = parser.add_argument
        add("--max-failed", type=float, default=1.0, help="Threshold: percent of arrivals.")
        add("--max-p99", type=int, default=self.max_p99_ms, help="Threshold: milliseconds.")
        add("--staff-email", default="staff@bazarghar.example", env_var="SHOP_STAFF_EMAIL")
        add(
            "--staff-password",
            default="",
            env_var="SHOP_STAFF_PASSWORD",
            is_secret=True,
            help="With it, the test buys products of its own, and leaves your stock alone.",
        )

    def _attach(self, environment: Environment, **_: object) -> None:
        self._environment = environment
        has_workers = isinstance(environment.runner, MasterRunner)
        self._report_delay = WORKER_REPORT_INTERVAL + 0.5 if has_workers else 0
        if isinstance(environment.runner, WorkerRunner):
            events.test_start.add_listener(lambda **_: self._load_catalog())
            return
        events.test_stop.add_listener(self._summarize)
        if self.options.headless:
            environment.process_exit_code = 1
            events.quit.add_listener(lambda **_: print("", *self._summary, sep="\n", flush=True))

    def _prepare(self) -> bool:
        try:
            if password := self.options.staff_password:
                staff = {"email": self.options.staff_email, "password": password}
                stock_own_products(self.host, staff, self.flash_units)
            self._load_catalog()
        except ShopNotReady as error:
            self._summary = [f"FAILED: no traffic was sent. {error}"]
            if not self.options.headless:
                print(*self._summary, flush=True)
            return False
        stats.buckets.clear()
        self.reset_time()
        self._shown_until = time.time()
        print(table.heading("second"), flush=True)
        return True

    def _load_catalog(self) -> None:
        catalog.load(self.host, own_products=bool(self.options.staff_password))

    def _stage_now(self) -> Stage | None:
        elapsed = self.get_run_time() + 0.1  # a tick may come a moment early
        for stage in self.stages(self.options.num_users, self.options.run_time):
            if (elapsed := elapsed - stage.seconds) < 0:
                return stage
        return None

    def _show_progress(self, until: float) -> None:
        if until - self._shown_until >= PROGRESS_EVERY - 0.1:
            window = stats.between(self._shown_until, until, by_ending=True)
            print(table.row(f"{until - self.began[0][1]:.0f}", window), flush=True)
            self._shown_until = until

    def _summarize(self, **_: object) -> None:
        if not self.began:
            return
        stages, now = self.windows(), time.time()
        seconds = (self.ended or now) - self.began[0][1]
        whole = Window(seconds, stats.between(self.began[0][1], now + 1).counts)
        if not self.ended:  # interrupted, so the requests in flight do not count as failed
            whole.counts["offered"] -= whole.unfinished
        served = whole.share(*SERVED)
        missed = list(self.missed_thresholds(stages, whole)) if served else ["nothing was served"]
        self._summary = [
            table.heading("stage"),
            *(table.row(name, window) for name, window in stages if len(stages) > 1),
            table.row("whole run", whole),
            "",
            *self.findings(stages, whole),
            *([f"FAILED: {miss}." for miss in missed] or ["Every threshold was met."]),
        ]
        if out_of_files := whole.counts[open_files.OUT_OF_FILES]:
            self._summary = [f"FAILED: {open_files.explanation()}."]
        self._environment.process_exit_code = 1 if missed or out_of_files else 0
        self.began, self.ended = [], None
        if not self.options.headless:
            print("", *self._summary, sep="\n", flush=True)
