"""The change log behind cache invalidation: the subjects, such as `book/7`, that changed lately.

Triggers write it in the commit of the change itself (see `log_changes` in the migration), so no
writer can forget to. A reader misses nothing: its cursor is a snapshot, since transactions do not
commit in the order of their ids. Where the log cannot tell, it says that everything has changed.
"""

from typing import TypedDict

from shop_chassis.changes import EVERYTHING
from shop_chassis.database import Database

RETENTION = 60  # seconds. A cursor lasts half as long, which outlasts any open transaction.
MAX_SUBJECTS = 20_000

_SINCE = f"""
    SELECT extract(epoch FROM now())::bigint || ' ' || pg_current_snapshot() AS cursor,
           to_timestamp($1) > now() - interval '{RETENTION / 2} s' AS recent,
           ARRAY(SELECT unnest(subjects) FROM changes
                 WHERE made_by >= pg_snapshot_xmin($2::text::pg_snapshot)
                   AND NOT pg_visible_in_snapshot(made_by, $2::text::pg_snapshot)
                 LIMIT {MAX_SUBJECTS}) AS subjects"""


class Changes(TypedDict):
    cursor: str
    subjects: list[str]


class ChangeLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def since(self, cursor: str) -> Changes:
        """`cursor` is that of the last answer, or empty."""
        taken_at, _, snapshot = cursor.partition(" ")
        seconds = int(taken_at) if taken_at.isdecimal() else 0
        (row,) = await self._database.read("changes.read", _SINCE, seconds, snapshot or None)
        complete = row["recent"] and snapshot and len(row["subjects"]) < MAX_SUBJECTS
        subjects = sorted(set(row["subjects"])) if complete else [EVERYTHING]
        return {"cursor": row["cursor"], "subjects": subjects}

    async def invalidate_all(self) -> None:
        await self._database.write("changes.note", "INSERT INTO changes VALUES ($1)", [EVERYTHING])

    async def prune(self) -> None:
        sql = f"DELETE FROM changes WHERE made_at < now() - interval '{RETENTION} s'"
        await self._database.write("changes.prune", sql)
