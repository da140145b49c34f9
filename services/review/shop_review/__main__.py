from pathlib import Path

from shop.review.v1 import review_pb2
from shop_chassis.lifecycle import run
from shop_chassis.service import Service
from shop_review.consumers import ORDER_EVENTS
from shop_review.rpc import ReviewRpc


def wire(service: Service) -> None:
    database = service.database(Path(__file__).parent / "migrations")
    shoppers = ["ListReviews", "PutReview", "ListChanges"]
    service.serve(
        review_pb2,
        ReviewRpc(database, service.change_log(database)),
        allow={"gateway": [*shoppers, "ListAllReviews", "ModerateReview"]},
    )
    service.consume("order", database, ORDER_EVENTS)


if __name__ == "__main__":
    run("review", wire)
