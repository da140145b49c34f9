import pytest

import shop_account
from shop_account.accounts import Accounts
from shop_account.passwords import Passwords


@pytest.fixture
async def database(scratch_database):
    return await scratch_database(shop_account)


@pytest.fixture(scope="session")
def passwords():
    return Passwords()


@pytest.fixture
def accounts(database, passwords):
    return Accounts(database, passwords)


@pytest.fixture
async def rina(accounts):
    return await accounts.sign_up("rina@example.com", "monsoon rain", "Rina")


@pytest.fixture
def hashes(monkeypatch):
    """Every password that is checked against a hash from here on, with that hash's parameters."""
    seen, matches = [], shop_account.passwords._matches

    def noting(password, stored):
        seen.append((password, stored.split("$")[1:4]))
        return matches(password, stored)

    monkeypatch.setattr(shop_account.passwords, "_matches", noting)
    return seen
