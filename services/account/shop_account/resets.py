"""Password reset by e-mail. A token works once, for half an hour.

No table, event or log holds a token. It is derived from the reset's id with a key that only this
service has, and is found again by its digest. So an e-mail that is sent twice has the same link.
"""

import hashlib
import hmac
from uuid import UUID, uuid4

from shop.account.v1.events_pb2 import PasswordResetRequested
from shop_account.accounts import ACCOUNT_COLUMNS
from shop_account.domain import RESET_LIFETIME, RESET_REQUESTS, Account, require_strong
from shop_account.passwords import Passwords
from shop_account.rate_limit import PRUNE_BATCH, RateLimiter
from shop_chassis.database import Database
from shop_chassis.errors import Invalid, NotFound
from shop_chassis.events.outbox import Outbox

_UNEXPIRED = "SELECT account_id FROM resets WHERE token_digest = $1 AND expires_at > now()"


class Resets:
    def __init__(self, database: Database, outbox: Outbox, passwords: Passwords, key: str) -> None:
        self._database = database
        self._outbox = outbox
        self._passwords = passwords
        self._key = key.encode()
        self._requests = RateLimiter(database, RESET_REQUESTS)

    async def request(self, email: str, language: str) -> None:
        """Staff get no link, since anyone who can open Mailpit could read it."""
        await self._requests.acquire(email)
        reset_id = uuid4()
        async with self._outbox.transaction("reset.request") as (connection, events):
            if await connection.fetch(
                """INSERT INTO resets SELECT $1, id, $2, now() + $3 FROM accounts
                   WHERE email = $4 AND NOT staff RETURNING 1""",
                reset_id,
                _digest(self._token(reset_id)),
                RESET_LIFETIME,
                email,
            ):
                events.add(
                    PasswordResetRequested(reset_id=str(reset_id), email=email, language=language)
                )

    async def token_for(self, reset_id: str) -> tuple[str, int]:
        """The token, and the minutes that it has left."""
        found = await self._database.read(
            "reset.find",
            """SELECT id, ceil(date_part('epoch', expires_at - now()) / 60)::int AS minutes
               FROM resets WHERE id = $1 AND expires_at > now()""",
            reset_id,
        )
        if not found:
            raise NotFound("unknown-reset", "That reset has expired or been used.")
        return self._token(found[0]["id"]), found[0]["minutes"]

    async def check(self, token: str, password: str) -> str:
        """The id of the account that `redeem` would change."""
        require_strong(password)
        if not (found := await self._database.read("reset.check", _UNEXPIRED, _digest(token))):
            raise _bad_token()
        return str(found[0]["account_id"])

    async def redeem(self, token: str, password: str) -> Account:
        """Set the password, void the account's other links, and clear its sign-in rate limit."""
        await self.check(token, password)  # so that a made-up token costs no hash
        # Of two requests with one token, only the one that deletes its row changes the password.
        changed = await self._database.write(
            "reset.redeem",
            f"""WITH voided AS (DELETE FROM resets WHERE account_id = ({_UNEXPIRED}) RETURNING *),
                changed AS (
                    UPDATE accounts SET password_hash = $2 FROM voided
                    WHERE accounts.id = account_id AND token_digest = $1
                    RETURNING {ACCOUNT_COLUMNS}),
                lifted AS (
                    DELETE FROM throttles
                    WHERE action = 'sign-in' AND email = (SELECT email FROM changed))
                SELECT * FROM changed""",
            _digest(token),
            await self._passwords.hash(password),
        )
        if not changed:
            raise _bad_token()
        return Account(*changed[0])

    async def prune_expired(self) -> bool:
        pruned = await self._database.write(
            "reset.prune",
            """DELETE FROM resets WHERE id = ANY(ARRAY(
                   SELECT id FROM resets WHERE expires_at < now() LIMIT $1))
               RETURNING 1""",
            PRUNE_BATCH,
        )
        return len(pruned) == PRUNE_BATCH

    def _token(self, reset_id: UUID) -> str:
        return hmac.digest(self._key, reset_id.bytes, "sha256")[:20].hex()


def _bad_token() -> Invalid:
    return Invalid("bad-reset-token", "That link has expired or been used. Ask for another.")


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
