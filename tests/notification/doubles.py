"""Orders, events, and an SMTP server that answers as a test tells it to."""

import asyncio
import email
import email.policy
import uuid
from contextlib import suppress
from datetime import UTC, datetime

from shop.order.v1.order_pb2 import Amounts, Line, Order
from shop_chassis.events.stream import Envelope


def an_order(**changes):
    """Two units at 55.55, with 10% VAT and delivery."""
    usual = {
        "id": str(uuid.uuid4()),
        "customer_id": str(uuid.uuid4()),
        "email": "rina@example.com",
        "address": "House 12\nDhanmondi",
        "language": "en",
        "lines": [Line(sku="TEA", quantity=2, unit_price_minor=55_55)],
        "amounts": Amounts(
            subtotal_minor=111_10, vat_minor=11_11, delivery_minor=60_00, total_minor=182_21
        ),
    }
    return Order(**usual | changes)


def envelope(event, at=None):
    name, body = event.DESCRIPTOR.full_name, event.SerializeToString()
    return Envelope(uuid.uuid4(), name, body, "", at or datetime.now(UTC))


def parse(raw):
    return email.message_from_bytes(raw, policy=email.policy.default)


class MailServer:
    def __init__(self):
        self.received = []
        self.connections = 0
        self.answers = {}  # by the whole command; otherwise the answer is yes
        self.tls = None  # an SSLContext, to offer STARTTLS
        self.in_the_clear = []  # the commands that came without TLS
        self.thawed = asyncio.Event()
        self.thawed.set()

    @property
    def recipients(self):
        return sorted(str(message["To"]) for message in self.received)

    async def serve(self, reader, writer):
        self.connections += 1
        with suppress(OSError, asyncio.IncompleteReadError):
            writer.write(b"220 ready\r\n")
            while command := (await reader.readline()).decode().strip():
                await self.thawed.wait()
                if not writer.get_extra_info("ssl_object"):
                    self.in_the_clear.append(command.split()[0])
                if command.startswith("EHLO"):
                    offer = b"250-STARTTLS\r\n" if self.tls else b""
                    writer.write(b"250-hello\r\n" + offer + b"250 AUTH PLAIN\r\n")
                    continue
                if command == "STARTTLS" and command not in self.answers:
                    writer.write(b"220 go on\r\n")
                    await writer.start_tls(self.tls)
                    continue
                if command.startswith("AUTH"):
                    writer.write(b"235 welcome\r\n")
                    continue
                if command == "DATA":
                    writer.write(b"354 go on\r\n")
                    self.received.append(parse((await reader.readuntil(b"\r\n.\r\n"))[:-3]))
                writer.write(f"{self.answers.get(command, '250 ok')}\r\n".encode())
        writer.close()
