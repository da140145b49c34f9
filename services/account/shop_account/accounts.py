"""Signing up and signing in."""

from shop_account.domain import WRONG_PASSWORDS, Account, require_strong
from shop_account.passwords import Passwords
from shop_account.rate_limit import RateLimiter
from shop_chassis.database import Database
from shop_chassis.errors import Conflict, Denied

ACCOUNT_COLUMNS = "accounts.id::text, accounts.email, name, staff, password_set_at"


class Accounts:
    def __init__(self, database: Database, passwords: Passwords) -> None:
        self._database = database
        self._passwords = passwords
        self._wrong_passwords = RateLimiter(database, WRONG_PASSWORDS)

    async def sign_up(self, email: str, password: str, name: str) -> Account:
        require_strong(password)
        created = await self._database.write(
            "account.create",
            f"""INSERT INTO accounts (email, name, password_hash) VALUES ($1, $2, $3)
                ON CONFLICT (email) DO NOTHING RETURNING {ACCOUNT_COLUMNS}""",
            email,
            name,
            await self._passwords.hash(password),
        )
        if not created:
            raise Conflict("email-taken", "That e-mail address has an account. Sign in instead.")
        return Account(*created[0])

    async def sign_in(self, email: str, password: str) -> Account:
        await self._wrong_passwords.check(email)  # first, so a refused attempt costs no hash
        stored, account = await self._find(email)
        right = await self._passwords.verify(email, password, stored)
        # Read again, since a reset may have replaced the password while this waited for its hash.
        if account and right and (await self._find(email))[0] == stored:
            # Concurrent guesses all pass the first check. Checking again gives a right guess and
            # a wrong one the same answer once the limit is reached.
            await self._wrong_passwords.check(email)
            return account
        await self._wrong_passwords.acquire(email)
        raise Denied("wrong-credentials", "The e-mail address or the password is wrong.")

    async def _find(self, email: str) -> tuple[str, Account] | tuple[None, None]:
        sql = f"SELECT password_hash, {ACCOUNT_COLUMNS} FROM accounts WHERE email = $1"
        found = await self._database.read("account.find", sql, email)
        return (found[0][0], Account(*found[0][1:])) if found else (None, None)
