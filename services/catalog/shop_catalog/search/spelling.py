"""Spelling correction, from the vocabulary that the catalog uses.

Trigrams find a long word through two typos, but miss short ones: "rcie" and "rice" share one
trigram of nine. So words one typo apart are found by symmetric deletion, as in SymSpell: the SQL
function `clippings` gives a word with each letter deleted in turn, and such words share a result.
"""

from collections.abc import Collection, Sequence

from asyncpg import Connection

MIN_LENGTH = 3
TWO_TYPOS_FROM = 6  # letters
MAX_MISSPELT_WORDS = 3  # words of one search
MAX_CORRECTIONS = 8  # for each word

_NEIGHBOURS = """
    SELECT typed,
           (SELECT min(word) FROM vocabulary WHERE word >= typed) ^@ typed AS known,
           ARRAY(SELECT word FROM vocabulary WHERE clippings(word) && clippings(typed))
    FROM unnest($1::text[]) AS typed"""
_SIMILAR = """
    SELECT typed, ARRAY(SELECT word FROM vocabulary WHERE word COLLATE "default" % typed
                        ORDER BY word COLLATE "default" <-> typed, word LIMIT 20)
    FROM unnest($1::text[]) AS typed"""


async def add_to_vocabulary(connection: Connection, used: Collection[str]) -> None:
    await connection.execute(
        "INSERT INTO vocabulary SELECT unnest($1::text[]) ON CONFLICT DO NOTHING",
        [word for word in used if not word.isdigit()],
    )


async def corrections(connection: Connection, asked: Sequence[str]) -> dict[str, list[str]]:
    """Corrections for the unknown words of a search, or for every word if all are known."""
    spelt = {word for word in asked if len(word) >= MIN_LENGTH and not word.isdigit()}
    rows = await connection.fetch(_NEIGHBOURS, spelt)
    unknown = [row for row in rows if not row["known"]]
    suspects = unknown or rows
    if len(suspects) > MAX_MISSPELT_WORDS:
        return {}
    found = {typed: _closest(1, typed, near) for typed, _, near in suspects}
    if far := [
        typed for typed, _, _ in unknown if not found[typed] and len(typed) >= TWO_TYPOS_FROM
    ]:
        await connection.execute("SET LOCAL pg_trgm.similarity_threshold = 0.2")
        rows = await connection.fetch(_SIMILAR, far)
        found |= {typed: _closest(2, typed, similar) for typed, similar in rows}
    return {typed: meant for typed, meant in found.items() if meant}


def singulars(word: str) -> list[str]:
    """Light stemming: the possible singulars of an English plural. A wrong one seldom matches."""
    endings = ("s", ""), ("oes", "o"), ("hes", "h"), ("xes", "x"), ("sses", "ss"), ("ies", "y")
    if len(word) <= MIN_LENGTH:
        return []
    return [word.removesuffix(many) + one for many, one in endings if word.endswith(many)]


def _closest(typos: int, typed: str, candidates: list[str]) -> list[str]:
    close = [word for word in candidates if word != typed and _within_distance(typed, word, typos)]
    # People seldom get the first letter wrong.
    return sorted(close, key=lambda word: (word[0] != typed[0], -len(word), word))[:MAX_CORRECTIONS]


def _within_distance(a: str, b: str, typos: int) -> bool:
    """Damerau-Levenshtein distance: a typo changes, adds or drops a letter, or swaps two."""
    while a and a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    if a == b or not typos:
        return a == b
    rests = [(a[1:], b[1:]), (a[1:], b), (a, b[1:])]
    if a[:2] == b[:2][::-1]:
        rests.append((a[2:], b[2:]))
    return any(_within_distance(*rest, typos - 1) for rest in rests)
