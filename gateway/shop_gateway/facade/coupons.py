"""Staff's coupons."""

from shop.pricing.v1 import pricing_pb2 as pb
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import Invalid


class Coupons:
    def __init__(self, client: RpcClient) -> None:
        self._put = client.single("PutCoupon", pb.PutCouponRequest, pb.PutCouponResponse)
        self._list = client.single("ListCoupons", pb.ListCouponsRequest, pb.ListCouponsResponse)

    async def put(
        self,
        coupon: pb.Coupon,
        key: str,
        *,
        only_new: bool = False,
        expected: pb.Coupon | None = None,
    ) -> pb.PutCouponResponse:
        """With `expected`, only the terms that differ from it are written."""
        if not coupon.code:
            raise Invalid("bad-coupon", "A coupon needs a code.")
        return await self._put(
            pb.PutCouponRequest(
                coupon=coupon, only_if_new=only_new, idempotency_key=key, expected=expected
            )
        )

    async def page(self, cursor: str = "") -> pb.ListCouponsResponse:
        return await self._list(pb.ListCouponsRequest(cursor=cursor))
