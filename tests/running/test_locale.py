"""The cluster that `initdb` makes here must search and sort Bengali as it does in Docker."""

import asyncpg

from shop_ops import topology
from shop_ops.runtime.local import postgres


async def test_bengali_has_trigrams_and_text_is_sorted_by_code_point(stores):
    words = ["চাল", "ইলিশ", "আম", "Zinc", "apple", "Éclair", "১২"]
    connection = await asyncpg.connect(stores.database_url("postgres"))
    try:
        ask = connection.fetchval
        assert await ask("SELECT similarity('ইলিশ', 'ইলিস')") > 0.4
        assert await ask("SELECT lower('ÉCLAIR')") == "éclair"
        ordered = "SELECT array_agg(word ORDER BY word) FROM unnest($1::text[]) AS word"
        assert await ask(ordered, words) == sorted(words)
    finally:
        await connection.close()


def test_a_system_without_c_utf8_is_not_asked_for_it():
    options = postgres.initdb_options(topology.parts()["postgres"], "en_US.UTF-8").split()
    assert options == ["--encoding=UTF8", "--locale=en_US.UTF-8", "--lc-collate=C"]
