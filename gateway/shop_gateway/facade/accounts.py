"""Authentication, and signing up, in and out. A guest's cart and orders move to the account."""

from contextlib import suppress

from shop.account.v1 import account_pb2 as pb
from shop_chassis import deadline
from shop_chassis.calls.rpc import RpcClient
from shop_chassis.errors import Denied, Unavailable
from shop_chassis.ratelimit import RateLimiter
from shop_gateway.facade.carts import Carts
from shop_gateway.facade.checkout import Checkout
from shop_gateway.facade.orders import Orders
from shop_gateway.facade.sessions import Session, Sessions
from shop_gateway.policy import GatewayPolicy

BURST_SECONDS = 4  # a customer may spend this many seconds of their rate at once
ORDERS_TIMEOUT = 0.2  # seconds; signing in and out must work while the order service is down


class Accounts:
    def __init__(
        self,
        client: RpcClient,
        sessions: Sessions,
        carts: Carts,
        orders: Orders,
        checkout: Checkout,
    ) -> None:
        self._policy = client.dependency.control.extend(GatewayPolicy)
        self._sessions = sessions
        self._carts = carts
        self._orders = orders
        self._checkout = checkout
        self._limiter = RateLimiter()
        self._sign_up = client.single("SignUp", pb.SignUpRequest, pb.SignUpResponse)
        self._sign_in = client.single("SignIn", pb.SignInRequest, pb.SignInResponse)
        self._request_reset = client.single(
            "RequestPasswordReset", pb.RequestPasswordResetRequest, pb.RequestPasswordResetResponse
        )
        self._check_reset = client.single("CheckReset", pb.CheckResetRequest, pb.CheckResetResponse)
        self._reset = client.single(
            "ResetPassword", pb.ResetPasswordRequest, pb.ResetPasswordResponse
        )

    async def authenticate(self, token: str) -> Session | None:
        """Call once for each request, since it counts toward the customer's rate limit."""
        session = await self._sessions.find(token)
        if session is None:
            return None
        rate = self._policy().serving.customer_rate
        burst = rate * BURST_SECONDS
        if not (session.staff or self._limiter.allow(session.customer_id, rate=rate, burst=burst)):
            message = f"One customer may make {rate:g} requests a second."
            raise Denied("rate-limited", message, variant="limit", limit=f"{rate:g}")
        if session.adopting:
            await self._adopt_orders(session)
        return session

    async def sign_up(
        self, email: str, password: str, name: str, before: Session | None
    ) -> Session:
        answer = await self._sign_up(pb.SignUpRequest(email=email, password=password, name=name))
        return await self._start_session(answer.account, before)

    async def sign_in(self, email: str, password: str, before: Session | None) -> Session:
        answer = await self._sign_in(pb.SignInRequest(email=email, password=password))
        return await self._start_session(answer.account, before)

    async def sign_out(self, session: Session) -> None:
        """A guest cannot come back, so their cart goes too."""
        has_orders = True
        if not session.signed_in:
            with suppress(Unavailable), deadline.within(ORDERS_TIMEOUT):
                has_orders = bool((await self._orders.history(session)).orders)
            await self._carts.discard(session)
        await self._sessions.end(session, has_orders=has_orders)

    async def request_reset(self, email: str, language: str) -> None:
        await self._request_reset(pb.RequestPasswordResetRequest(email=email, language=language))

    async def reset_password(self, token: str, password: str, before: Session | None) -> Session:
        # End the sessions first. If Redis is down, the link stays valid and the password stays as
        # it is. Otherwise it could change while a thief's session lived on.
        checked = await self._check_reset(pb.CheckResetRequest(token=token, password=password))
        await self._sessions.end_all(checked.account_id)
        answer = await self._reset(pb.ResetPasswordRequest(token=token, password=password))
        await self._sessions.end_earlier(answer.account)  # any that began in between
        return await self._start_session(answer.account, before)

    async def _start_session(self, account: pb.Account, before: Session | None) -> Session:
        guest = before if before and not before.signed_in else None
        session = await self._sessions.open(account, guest.customer_id if guest else "")
        if guest:
            await self._carts.merge(guest, session)
            with suppress(Unavailable):  # or a guest's order could land after the adoption
                await self._checkout.settled_cart(session)
        if session.adopting:
            await self._adopt_orders(session)
        if before:
            with suppress(Unavailable):  # the sign-in has succeeded, so it must return
                await self._sessions.end(before, has_orders=session.adopting)
        return session

    async def _adopt_orders(self, session: Session) -> None:
        """While the order service is down, the session's next request tries again."""
        with suppress(Unavailable), deadline.within(ORDERS_TIMEOUT):
            for guest_id in await self._sessions.guests_of(session.customer_id):
                await self._orders.adopt(guest_id, session.customer_id)
                await self._sessions.forget_guest(session.customer_id, guest_id)
            session.adopting = False
            await self._sessions.update(session)


def require_account(session: Session) -> Session:
    if not session.signed_in:
        raise Denied("account-needed", "Sign in to an account first.")
    return session


def require_staff(session: Session) -> Session:
    if not session.staff:
        raise Denied("not-staff", "Only staff may do that.")
    return session
