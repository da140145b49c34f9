"""What an event handler that raises leaves behind, for a person and for `shop roll`."""

import pytest
from google.protobuf.wrappers_pb2 import StringValue
from structlog.testing import capture_logs

from shop_chassis.events.inbox import Inbox
from shop_chassis.telemetry import metrics
from tests.clients import unique
from tests.notification.doubles import envelope


@pytest.mark.parametrize(
    ("sql", "kind"),
    [("INSERT INTO names VALUES ($1)", "CheckViolationError"), ("$1", "PostgresSyntaxError")],
)
async def test_it_is_counted_and_logged_with_its_place_but_not_its_row(scratch_database, sql, kind):
    async def store_name(connection, events):
        await connection.execute(sql, events[0].message.value)

    database, producer = await scratch_database(), unique("producer")
    await database.write("setup", "CREATE TABLE names (name text CHECK (name = ''))")
    inbox = Inbox(producer, database, {StringValue: store_name})
    with capture_logs() as lines:
        await inbox.receive([envelope(StringValue(value="Rina"))])
    assert "in store_name" in str(lines)
    assert "Rina" not in str(lines)
    counted = [each.labels for each in metrics.exceptions.collect()[0].samples]
    assert {"where": f"{producer} events", "type": kind} in counted
