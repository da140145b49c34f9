"""Protobuf in and out."""

from dataclasses import asdict

from shop.account.v1 import account_pb2 as pb
from shop_account.accounts import Accounts
from shop_account.addresses import Addresses
from shop_account.domain import canonical_email
from shop_account.resets import Resets


class AccountRpc:
    def __init__(self, accounts: Accounts, resets: Resets, addresses: Addresses) -> None:
        self._accounts = accounts
        self._resets = resets
        self._addresses = addresses

    async def sign_up(self, request: pb.SignUpRequest) -> pb.SignUpResponse:
        email = canonical_email(request.email)
        account = await self._accounts.sign_up(email, request.password, request.name)
        return pb.SignUpResponse(account=pb.Account(**asdict(account)))

    async def sign_in(self, request: pb.SignInRequest) -> pb.SignInResponse:
        account = await self._accounts.sign_in(canonical_email(request.email), request.password)
        return pb.SignInResponse(account=pb.Account(**asdict(account)))

    async def request_password_reset(
        self, request: pb.RequestPasswordResetRequest
    ) -> pb.RequestPasswordResetResponse:
        await self._resets.request(canonical_email(request.email), request.language)
        return pb.RequestPasswordResetResponse()

    async def get_reset_token(self, request: pb.GetResetTokenRequest) -> pb.GetResetTokenResponse:
        token, minutes_left = await self._resets.token_for(request.reset_id)
        return pb.GetResetTokenResponse(token=token, minutes_left=minutes_left)

    async def check_reset(self, request: pb.CheckResetRequest) -> pb.CheckResetResponse:
        account_id = await self._resets.check(request.token, request.password)
        return pb.CheckResetResponse(account_id=account_id)

    async def reset_password(self, request: pb.ResetPasswordRequest) -> pb.ResetPasswordResponse:
        account = await self._resets.redeem(request.token, request.password)
        return pb.ResetPasswordResponse(account=pb.Account(**asdict(account)))

    async def list_addresses(self, request: pb.ListAddressesRequest) -> pb.ListAddressesResponse:
        saved = await self._addresses.of(request.account_id)
        return pb.ListAddressesResponse(
            addresses=(pb.Address(id=id_, text=text) for text, id_ in saved.items())
        )

    async def save_address(self, request: pb.SaveAddressRequest) -> pb.SaveAddressResponse:
        return await self._addresses.save(request)

    async def delete_address(self, request: pb.DeleteAddressRequest) -> pb.DeleteAddressResponse:
        return await self._addresses.delete(request)
