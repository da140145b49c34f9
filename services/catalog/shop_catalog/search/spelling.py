"""Guess what a misspelt word meant, from the words that the catalog uses.

Trigrams find a long word through two typos, but miss short ones: "rcie" and "rice" share one
trigram of nine. So words one typo apart are looked up by their clippings (see the migration).
"""

from collections.abc import Collection, Sequence

from asyncpg import Connection

SHORTEST = 3
TWO_TYPOS_FROM = 6  # letters
MOST_SUSPECTS = 3  # words of one search
MOST_GUESSES = 8  # for each

_NEIGHBOURS = """
    SELECT typed,
           (SELECT min(word) FROM vocabulary WHERE word >= typed) ^@ typed AS known,
           ARRAY(SELECT word FROM vocabulary WHERE clippings(word) && clippings(typed))
    FROM unnest($1::text[]) AS typed"""
_SIMILAR = """
    SELECT typed, ARRAY(SELECT word FROM vocabulary WHERE word COLLATE "default" % typed
                        ORDER BY word COLLATE "default" <-> typed, word LIMIT 20)
    FROM unnest($1::text[]) AS typed"""


async def learn(connection: Connection, used: Collection[str]) -> None:
    await connection.execute(
        "INSERT INTO vocabulary SELECT unnest($1::text[]) ON CONFLICT DO NOTHING",
        [word for word in used if not word.isdigit()],
    )


async def guesses(connection: Connection, asked: Sequence[str]) -> dict[str, list[str]]:
    """For the words that the catalog never uses. If it uses them all, for any of a few."""
    spelt = {word for word in asked if len(word) >= SHORTEST and not word.isdigit()}
    rows = await connection.fetch(_NEIGHBOURS, spelt)
    unknown = [row for row in rows if not row["known"]]
    suspects = unknown or rows
    if len(suspects) > MOST_SUSPECTS:
        return {}
    found = {typed: _within(1, typed, near) for typed, _, near in suspects}
    if far := [
        typed for typed, _, _ in unknown if not found[typed] and len(typed) >= TWO_TYPOS_FROM
    ]:
        await connection.execute("SET LOCAL pg_trgm.similarity_threshold = 0.2")
        rows = await connection.fetch(_SIMILAR, far)
        found |= {typed: _within(2, typed, similar) for typed, similar in rows}
    return {typed: meant for typed, meant in found.items() if meant}


def singulars(word: str) -> list[str]:
    """What an English plural may be the plural of. A wrong guess is seldom a word."""
    endings = ("s", ""), ("oes", "o"), ("hes", "h"), ("xes", "x"), ("sses", "ss"), ("ies", "y")
    if len(word) <= SHORTEST:
        return []
    return [word.removesuffix(many) + one for many, one in endings if word.endswith(many)]


def _within(typos: int, typed: str, candidates: list[str]) -> list[str]:
    close = [word for word in candidates if word != typed and _reaches(typed, word, typos)]
    # People seldom get the first letter wrong.
    return sorted(close, key=lambda word: (word[0] != typed[0], -len(word), word))[:MOST_GUESSES]


def _reaches(a: str, b: str, typos: int) -> bool:
    """A typo is a letter changed, added or left out, or two neighbours swapped."""
    while a and a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    if a == b or not typos:
        return a == b
    rests = [(a[1:], b[1:]), (a[1:], b), (a, b[1:])]
    if a[:2] == b[:2][::-1]:
        rests.append((a[2:], b[2:]))
    return any(_reaches(*rest, typos - 1) for rest in rests)
