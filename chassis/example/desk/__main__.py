"""Serves readers over HTTP. It calls the library, and counts their books from its events."""

from pathlib import Path

from asyncpg import Connection
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route, Router
from town.library.v1 import library_pb2 as pb

from shop_chassis.errors import Refused
from shop_chassis.events.inbox import Event
from shop_chassis.lifecycle import run
from shop_chassis.service import Service


async def count_loans(connection: Connection, events: list[Event[pb.BookLent]]) -> None:
    """It runs in the inbox's transaction, so an event that is delivered twice counts once."""
    await connection.executemany(
        """INSERT INTO readers VALUES ($1, 1)
           ON CONFLICT (name) DO UPDATE SET books = readers.books + 1""",
        [(event.message.reader,) for event in events],
    )


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    lend = service.connect(pb).single("Lend", pb.LendRequest, pb.LendResponse)

    async def borrow(request: Request) -> JSONResponse:
        # If the library gives no answer, `Unavailable` is raised, and the chassis answers 503.
        try:
            loan = await lend(pb.LendRequest(**request.path_params))
        except Refused as refusal:
            return JSONResponse({"error": str(refusal)}, status_code=409)
        return JSONResponse({"due": loan.due})

    async def list_readers(_request: Request) -> JSONResponse:
        rows = await database.read("readers.list", "SELECT name, books FROM readers")
        return JSONResponse(dict(rows))

    routes = [
        Route("/readers", list_readers),
        Route("/readers/{reader}/books/{book}", borrow, methods=["PUT"]),
    ]
    service.serve_http(Router(routes))
    service.consume("library", database, {pb.BookLent: count_loans})


if __name__ == "__main__":
    run("desk", wire)
