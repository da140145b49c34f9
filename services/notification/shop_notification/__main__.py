import os
from pathlib import Path

from shop.account.v1 import account_pb2
from shop.catalog.v1 import catalog_pb2
from shop.notification.v1 import notification_pb2
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_notification import consumers
from shop_notification.composer import Composer
from shop_notification.mailer import Mailer
from shop_notification.rpc import NotificationRpc
from shop_notification.smtp import SmtpClient
from shop_notification.store import EmailQueue


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    composer = Composer(
        service.connect(catalog_pb2), service.connect(account_pb2), os.environ["SHOP_PUBLIC_URL"]
    )
    smtp = SmtpClient(os.environ["SHOP_SMTP_URL"], service.dependency("mail"))
    mailer = service.loop("mailer", Mailer(EmailQueue(database), composer, smtp).run_once, every=1)

    service.consume("order", database, consumers.FROM_ORDER, on_commit=mailer.wake)
    service.consume("account", database, consumers.FROM_ACCOUNT, on_commit=mailer.wake)
    service.serve(
        notification_pb2, NotificationRpc(database), allow={"gateway": ["ListMessages", "MarkRead"]}
    )


if __name__ == "__main__":
    run("notification", wire)
