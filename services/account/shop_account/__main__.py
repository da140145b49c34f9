from pathlib import Path

from shop.account.v1 import account_pb2
from shop_account.accounts import Accounts
from shop_account.addresses import Addresses
from shop_account.passwords import Passwords
from shop_account.rate_limit import prune_buckets
from shop_account.resets import Resets
from shop_account.rpc import AccountRpc
from shop_account.staff import ensure_staff, publish_password_time
from shop_chassis.lifecycle import run
from shop_chassis.service import Service


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    passwords = Passwords()
    accounts = Accounts(database, passwords)
    resets = Resets(database, service.outbox(database), passwords, service.secret("reset_key"))
    addresses = Addresses(database)
    redis = service.redis()

    service.on_start.append(
        lambda: ensure_staff(database, passwords, service.secret("staff_password"))
    )
    service.loop("staff password", lambda: publish_password_time(database, redis), every=1)
    service.loop("prune rate limits", lambda: prune_buckets(database), every=60)
    service.loop("prune resets", resets.prune_expired, every=60)

    sign_in = ["SignUp", "SignIn", "RequestPasswordReset", "CheckReset", "ResetPassword"]
    address_book = ["ListAddresses", "SaveAddress", "DeleteAddress"]
    service.serve(
        account_pb2,
        AccountRpc(accounts, resets, addresses),
        allow={"gateway": sign_in + address_book, "notification": ["GetResetToken"]},
    )


if __name__ == "__main__":
    run("account", wire)
