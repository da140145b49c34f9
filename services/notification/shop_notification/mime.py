"""A letter as the bytes of a plain-text e-mail.

`email.message.EmailMessage` would cost more than all the rest of sending. Here the subject and
the body are encoded whole, so no text in them can become a header or end the message. The address
is checked where it is sent.
"""

from base64 import b64encode, encodebytes
from email.utils import format_datetime

from shop_notification.domain import Letter, Outgoing

DOMAIN = "bazarghar.example"
SENDER = f"shop@{DOMAIN}"

_WORD = 12  # characters, so that an encoded word stays within RFC 2047's 75


def encode(letter: Letter, mail: Outgoing) -> bytes:
    headers = (
        f"From: Bazarghar <{SENDER}>\r\n"
        f"To: {letter.to}\r\n"
        f"Subject: {_header_text(letter.subject)}\r\n"
        f"Date: {format_datetime(mail.created_at)}\r\n"
        f"Message-ID: <{mail.id}@{DOMAIN}>\r\n"
        "Auto-Submitted: auto-generated\r\n"
        "MIME-Version: 1.0\r\n"
        "Content-Type: text/plain; charset=utf-8\r\n"
        "Content-Transfer-Encoding: base64\r\n\r\n"
    )
    body = encodebytes(f"{letter.body}\n".replace("\n", "\r\n").encode())
    return headers.encode() + body.replace(b"\n", b"\r\n")


def _header_text(text: str) -> str:
    if text.isascii() and text.isprintable() and "=?" not in text:
        return text
    words = (text[start : start + _WORD].encode() for start in range(0, len(text), _WORD))
    return "\r\n ".join(f"=?utf-8?b?{b64encode(word).decode()}?=" for word in words)
