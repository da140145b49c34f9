import uuid

import grpc
import pytest

from shop.payment.v1 import payment_pb2
from shop_chassis import certificate_authority
from shop_chassis.calls.connection import Connection
from shop_chassis.errors import Denied, Unavailable
from shop_chassis.protocol import Identity

pytestmark = pytest.mark.separate_processes

VOID = "/shop.payment.v1.PaymentService/Void"
CHARGE = "/shop.payment.v1.PaymentService/Charge"


def identity(stack, name):
    return Identity.read(stack.home.path / "secrets" / name)


async def call_payment(stack, caller, path, request, expecting="payment"):
    connection = Connection(expecting, stack.runtime.address("payment", 50051), caller)
    try:
        return await connection.call(path, request.SerializeToString(), 5)
    finally:
        await connection.close()


async def test_order_may_call_payment(stack):
    request = payment_pb2.VoidRequest(order_ids=[str(uuid.uuid4())])
    answer = await call_payment(stack, identity(stack, "order"), VOID, request)
    assert len(payment_pb2.VoidResponse.FromString(answer).statuses) == 1


@pytest.mark.parametrize("caller", ["review", "gateway"])
async def test_others_may_not_call_charge(stack, caller):
    with pytest.raises(Denied, match=f"{caller} may not call"):
        await call_payment(stack, identity(stack, caller), CHARGE, payment_pb2.ChargeRequest())


async def test_a_certificate_from_another_authority_is_not_accepted(stack):
    key = certificate_authority.new_key()
    foreign = certificate_authority.issue("order", key, certificate_authority.new_key())
    caller = Identity(identity(stack, "order").authority, foreign, key)
    with pytest.raises(Unavailable):
        await call_payment(stack, caller, CHARGE, payment_pb2.ChargeRequest())


async def test_a_caller_checks_which_service_it_has_reached(stack):
    with pytest.raises(Unavailable):
        request = payment_pb2.ChargeRequest()
        await call_payment(stack, identity(stack, "order"), CHARGE, request, expecting="pricing")


async def test_a_call_without_tls_is_not_accepted(stack):
    async with grpc.aio.insecure_channel(stack.runtime.address("payment", 50051)) as channel:
        with pytest.raises(grpc.aio.AioRpcError) as failure:
            await channel.unary_unary(CHARGE)(b"", timeout=5)
    assert failure.value.code() is grpc.StatusCode.UNAVAILABLE
