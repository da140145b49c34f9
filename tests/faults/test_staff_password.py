"""A change of the staff password ends the staff's sessions. A restart or an outage does not."""

import asyncpg
import pytest
from argon2 import PasswordHasher

from tests.api.members import problem
from tests.clients import Staff, eventually
from tests.pages.visitor import Visitor

pytestmark = [pytest.mark.long, pytest.mark.separate_processes]


@pytest.fixture
def restored(breakable, staff):
    """Puts the password back, and signs the other tests' staff in again."""
    secret = breakable.home.path / "secrets/account/staff_password"
    original = secret.read_text()
    yield secret
    secret.write_text(original)
    breakable.instances.kill("account")
    breakable.instances.heal()
    staff.use(
        eventually(lambda: (r := staff.post("/sessions", json=breakable.staff())).is_success and r)
    )


def test_a_new_secret_ends_every_staff_session(breakable, restored):
    with Staff(breakable) as api, Visitor(breakable) as clerk:
        clerk.fill("/sign-in", **breakable.staff())
        breakable.instances.kill("account")
        assert api.get("/staff/orders").status_code == 200
        breakable.instances.start("account")
        assert clerk.open("/staff").path == "/staff"

        restored.write_text("another secret")
        breakable.instances.roll("account")
        breakable.instances.kill("account")
        assert problem(api.get("/staff/orders")) == (401, "not-signed-in")
        assert clerk.open("/staff").path.startswith("/sign-in")
        breakable.instances.start("account")
        credentials = breakable.staff() | {"password": "another secret"}
        api.use(eventually(lambda: (r := api.post("/sessions", json=credentials)).is_success and r))
        assert api.get("/staff/orders").status_code == 200


async def test_so_does_a_change_in_the_database(breakable, restored):
    with Staff(breakable) as api:
        connection = await asyncpg.connect(breakable.database_url("postgres"))
        change = "UPDATE account.accounts SET password_hash = $1 WHERE staff"
        await connection.execute(change, PasswordHasher().hash("another secret"))
        await connection.close()
        eventually(lambda: api.get("/staff/orders").status_code == 401)
