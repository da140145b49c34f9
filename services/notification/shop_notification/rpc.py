"""A customer's inbox: their own messages, and those they got as a guest before signing in."""

import re

from shop.notification.v1 import notification_pb2 as pb
from shop_chassis.database import Database
from shop_chassis.errors import Invalid

PAGE = 20

_OWNERS = "SELECT $1::uuid AS who UNION ALL SELECT guest_id FROM adoptions WHERE customer_id = $1"
# The time of the page's last message in microseconds, and its id.
_CURSOR = re.compile(r"(\d{1,16})_([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_FIRST_PAGE = f"{'9' * 16}_ffffffff-ffff-ffff-ffff-ffffffffffff"


class NotificationRpc:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def list_messages(self, request: pb.ListMessagesRequest) -> pb.ListMessagesResponse:
        if not (cursor := _CURSOR.fullmatch(request.cursor or _FIRST_PAGE)):
            raise Invalid("bad-cursor", "The cursor must be the next_cursor of an earlier page.")
        rows = await self._database.read(
            "message.list",
            f"""SELECT id::text, order_id::text, subject, body, read,
                       (extract(epoch FROM created_at) * 1000000)::bigint AS microseconds
                FROM ({_OWNERS}) AS owners, LATERAL (
                    SELECT * FROM messages WHERE customer_id = who AND (created_at, id)
                        < (timestamptz 'epoch' + $2::bigint * interval '1 us', $3)
                    ORDER BY created_at DESC, id DESC LIMIT {PAGE + 1}) AS page
                ORDER BY created_at DESC, page.id DESC LIMIT {PAGE + 1}""",
            request.customer_id,
            int(cursor[1]),
            cursor[2],
        )
        page = pb.ListMessagesResponse()
        for id_, order_id, subject, body, read, microseconds in rows[:PAGE]:
            page.messages.add(
                id=id_,
                order_id=order_id,
                subject=subject,
                body=body,
                read=read,
                created_at=microseconds // 1000,
            )
        if len(rows) > PAGE:
            page.next_cursor = "{microseconds}_{id}".format_map(rows[PAGE - 1])
        return page

    async def mark_read(self, request: pb.MarkReadRequest) -> pb.MarkReadResponse:
        await self._database.write(
            "message.mark_read",
            f"""UPDATE messages SET read = true
                WHERE id = ANY($2::uuid[]) AND customer_id IN ({_OWNERS}) AND NOT read""",
            request.customer_id,
            list(request.message_ids),
        )
        return pb.MarkReadResponse()
