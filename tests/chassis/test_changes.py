"""A change log on real Postgres, and a cache that watches one."""

import asyncio

import pytest

from shop_chassis.cache import Cache
from shop_chassis.changes import log
from shop_chassis.changes.invalidation import InvalidationFeed
from shop_chassis.changes.log import ChangeLog
from shop_chassis.errors import Invalid, Unavailable


@pytest.fixture
async def database(scratch_database):
    database = await scratch_database()
    await database.write("setup", "CREATE TABLE teas (name text, grams int)")
    await database.write("setup", "CALL log_changes('teas', 'tea/', 'name')")
    return database


async def reader(database):
    """Makes a function that returns the subjects since it was last called."""
    changes = ChangeLog(database)
    answer = await changes.since("")
    assert answer["subjects"] == ["*"]

    async def news():
        answer.update(await changes.since(answer["cursor"]))
        return answer["subjects"]

    return news


async def test_each_change_is_told_once(database):
    news = await reader(database)
    await database.write("", "INSERT INTO teas VALUES ('black', 1), ('green', 1)")
    assert await news() == ["tea/black", "tea/green"]
    await database.write("", "UPDATE teas SET grams = 2 WHERE name = 'white'")
    assert await news() == []
    await database.write("", "UPDATE teas SET grams = 2 WHERE name = 'green'")
    assert await news() == ["tea/green"]
    await database.write("", "DELETE FROM teas WHERE name = 'black'")
    assert await news() == ["tea/black"]


async def test_a_change_that_commits_after_a_later_one_is_not_missed(database):
    news = await reader(database)
    async with database.transaction("slow") as connection:
        await connection.execute("INSERT INTO teas VALUES ('first', 1)")
        await database.write("", "INSERT INTO teas VALUES ('second', 1)")
        assert await news() == ["tea/second"]
    assert await news() == ["tea/first"]


async def test_a_reader_that_is_too_far_behind_is_told_that_everything_changed(database):
    changes, news = ChangeLog(database), await reader(database)
    many = "INSERT INTO teas SELECT n, 1 FROM generate_series(0, $1::int) n"
    await database.write("", many, log.MAX_SUBJECTS)
    assert await news() == ["*"]
    taken_at, snapshot = (await changes.since(""))["cursor"].split()
    assert (await changes.since(f"{taken_at} {snapshot}"))["subjects"] == []
    assert (await changes.since(f"{int(taken_at) - 31} {snapshot}"))["subjects"] == ["*"]
    with pytest.raises(Invalid):
        await changes.since(f"{taken_at} nonsense")


async def test_pruning_keeps_what_a_good_cursor_may_need(database):
    await database.write(
        "", "INSERT INTO changes VALUES ('{old}', DEFAULT, now() - '61 s'::interval)"
    )
    await database.write(
        "", "INSERT INTO changes VALUES ('{new}', DEFAULT, now() - '45 s'::interval)"
    )
    await ChangeLog(database).prune()
    assert [row["subjects"] for row in await database.read("", "TABLE changes")] == [["new"]]


class Source:
    """A service with two prices, and a cache in front of it."""

    def __init__(self, dependency, clock):
        self.prices = {"tea": 1, "rice": 2}
        self.loaded, self.changed, self.down = [], ["*"], False
        self.answering = asyncio.Event()
        self.answering.set()
        self.cache = Cache(
            "prices", InvalidationFeed(dependency, self._ask, clock), self._load, clock=clock
        )
        self._clock = clock

    def set(self, name, price):
        self.prices[name] = price
        self.changed.append(name)

    async def browse(self, seconds, names=("tea", "rice")):
        for _ in range(round(seconds * 10)):
            self._clock.now += 0.1
            found = await self.cache.many(names)
            await asyncio.sleep(0)
        return [(each.value, each.degraded) for each in found]

    async def _ask(self, _cursor):
        if self.down:
            raise Unavailable("pricing", "down")
        changed, self.changed = self.changed, []
        return "cursor", changed

    async def _load(self, names):
        if self.down:
            raise Unavailable("pricing", "down")
        self.loaded += names
        prices = [self.prices[name] for name in names]
        await self.answering.wait()
        return prices


@pytest.fixture
async def source(dependency, clock):
    source = Source(dependency(cache={"max_age": "60s"}), clock)
    await source.browse(3)
    source.loaded.clear()
    return source


async def test_what_has_not_changed_is_not_loaded_again_until_its_max_age(source):
    await source.browse(50)
    assert source.loaded == []
    await source.browse(12)
    assert sorted(source.loaded) == ["rice", "tea"]


async def test_a_change_shows_within_the_ttl_and_loads_nothing_else(source):
    for price in range(10, 30):
        source.set("tea", price)
        assert await source.browse(1.1) == [(price, False), (2, False)]
    assert set(source.loaded) == {"tea"}


async def test_values_expire_when_their_source_stops_answering(source):
    source.down = True
    assert await source.browse(1.1) == [(1, True), (2, True)]


async def test_a_load_that_began_before_a_change_was_heard_of_is_not_renewed(source):
    source.cache.invalidate("tea")
    source.answering.clear()
    slow = asyncio.create_task(source.cache.get("tea"))
    while not source.loaded:
        await asyncio.sleep(0)
    source.set("tea", 9)
    await asyncio.wait_for(source.browse(2, ["rice"]), 5)
    source.answering.set()
    assert (await slow).value == 1
    assert await source.browse(0.1, ["tea"]) == [(9, False)]
