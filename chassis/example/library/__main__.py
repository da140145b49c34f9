"""Lends each book to one reader, and publishes an event for each loan."""

from pathlib import Path

from town.library.v1 import library_pb2 as pb

from shop_chassis.errors import Conflict
from shop_chassis.events.outbox import Outbox
from shop_chassis.lifecycle import run
from shop_chassis.service import Service


class LibraryRpc:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    async def lend(self, request: pb.LendRequest) -> pb.LendResponse:
        book, reader = request.book, request.reader
        # The loan and its event commit together, or not at all.
        async with self._outbox.transaction("loan.add") as (connection, events):
            add = "INSERT INTO loans VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true"
            if await connection.fetchval(add, book, reader):
                events.add(pb.BookLent(book=book, reader=reader))
            loan = await connection.fetchrow("SELECT * FROM loans WHERE book = $1", book)
        if loan["reader"] != reader:
            raise Conflict("on-loan", f"{book} is on loan until {loan['due']}.")
        return pb.LendResponse(due=loan["due"].isoformat())


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    service.serve(pb, LibraryRpc(service.outbox(database)), allow={"desk": ["Lend"]})


if __name__ == "__main__":
    run("library", wire)
