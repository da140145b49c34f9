"""The staff account. Its password comes from a secret, and a change ends every staff session.

A customer's password changes through the gateway, which ends the sessions itself. This one changes
at startup, so the time of the change is published in Redis, where gateways compare each staff
session with it. They need no call to account for that, so the check holds while account is down.
"""

from shop_account.domain import STAFF_EMAIL
from shop_account.passwords import Passwords
from shop_chassis.calls.redis import Commands
from shop_chassis.database import Database

PASSWORD_SET_AT = "account:staff-password-set-at"  # a Redis key, named in account.proto

_STAFF = "SELECT password_hash, password_set_at FROM accounts WHERE email = $1 AND staff"


async def ensure_staff(database: Database, passwords: Passwords, password: str) -> None:
    """The only way that an account becomes staff. It runs before any request is served."""
    found = await database.read("account.find_staff", _STAFF, STAFF_EMAIL)
    stored = found[0]["password_hash"] if found else None
    if stored and await passwords.verify(STAFF_EMAIL, password, stored):
        return  # a restart alone signs nobody out
    # Compare-and-swap on the old hash, so replicas that start together make one change.
    await database.write(
        "account.ensure_staff",
        """INSERT INTO accounts (email, name, password_hash, staff) VALUES ($1, 'Staff', $2, true)
           ON CONFLICT (email) DO UPDATE SET password_hash = $2
           WHERE accounts.password_hash = $3""",
        STAFF_EMAIL,
        await passwords.hash(password),
        stored,
    )


async def publish_password_time(database: Database, redis: Commands) -> None:
    """Runs in a loop, since Redis may have been down when the password changed."""
    for staff in await database.read("account.find_staff", _STAFF, STAFF_EMAIL):
        await redis(("SET", PASSWORD_SET_AT, staff["password_set_at"]))
