"""Protobuf in and out."""

from functools import partial

from shop.payment.v1 import payment_pb2 as pb
from shop_payment.domain import Answer, Status, Undecided
from shop_payment.in_flight import Batch, InFlight
from shop_payment.payments import Payments

_STATUSES: dict[Answer, pb.PaymentStatus.ValueType] = {
    Undecided.UNKNOWN: pb.PAYMENT_STATUS_UNSPECIFIED,
    Undecided.PROCESSING: pb.PAYMENT_STATUS_PROCESSING,
    Status.SUCCEEDED: pb.PAYMENT_STATUS_SUCCEEDED,
    Status.DECLINED: pb.PAYMENT_STATUS_DECLINED,
    Status.VOIDED: pb.PAYMENT_STATUS_VOIDED,
    Status.REFUNDED: pb.PAYMENT_STATUS_REFUNDED,
}


class PaymentRpc:
    def __init__(self, payments: Payments, in_flight: InFlight) -> None:
        self._payments = payments
        self._in_flight = in_flight

    async def charge(self, request: pb.ChargeRequest) -> pb.ChargeResponse:
        batch = [(each.order_id, partial(self._charge, each)) for each in request.charges]
        return pb.ChargeResponse(statuses=await self._run("charge", batch))

    async def void(self, request: pb.VoidRequest) -> pb.VoidResponse:
        batch = [(each, partial(self._payments.void, each)) for each in request.order_ids]
        return pb.VoidResponse(statuses=await self._run("void", batch))

    async def refund(self, request: pb.RefundRequest) -> pb.RefundResponse:
        batch = [(each, partial(self._payments.refund, each)) for each in request.order_ids]
        return pb.RefundResponse(statuses=await self._run("refund", batch))

    async def _charge(self, new: pb.NewCharge) -> Status:
        return await self._payments.charge(
            new.order_id, new.amount_minor, new.card, asked_before=new.asked_before
        )

    async def _run(self, action: str, batch: Batch) -> list[pb.PaymentStatus.ValueType]:
        return [_STATUSES[answer] for answer in await self._in_flight.run(action, batch)]
