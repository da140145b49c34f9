"""Tells the client whether to retry after a 503, when a write may or may not have taken effect.

A write is called safe to resend only if it is listed here as such, so a new route starts as unsafe.
"""

import re

from starlette.types import Scope

from shop_chassis.i18n import N_

SAFE = N_("A part of the shop is not answering. Try again: it is safe to resend.")
CHECK_FIRST = N_(
    "A part of the shop is not answering, and this may have taken effect. "
    "Check before you send it again."
)
_NEEDS_KEY = (  # only the API says this, so it is not translated
    "A part of the shop is not answering, and this may have taken effect in whole or in part. "
    "Sending it again could undo a sale or a later change. Read the present values first, and "
    "send changes with an Idempotency-Key header so that they can be repeated."
)
_SIGN_UP = N_(
    "A part of the shop is not answering, and the account may have been made. "
    "Try to sign in, and sign up again if that fails."
)
_ASK_RESET = N_(
    "A part of the shop is not answering, and the link may have been sent. "
    "Look for the e-mail before you ask again."
)
_RESET = N_(
    "A part of the shop is not answering, and the password may have been changed. "
    "Try to sign in with the new one, and use the link again if that fails."
)
_ADD_TO_CART = N_(
    "A part of the shop is not answering, and it may be in your cart. "
    "Look there before you add it again."
)

_WRITES = {
    # These carry an idempotency key, or the cart's revision. Every staff form has a key.
    r"/api/v1/orders|/api/v1/cart/checkout|/checkout|/staff/.+": SAFE,
    # An order leaves "paid" once, and a message is never unread again.
    r"(/api/v1(/staff)?)?/orders/[^/]+/(cancel|ship|refund)": SAFE,
    r"/api/v1/notifications/read|/inbox": SAFE,
    # These set a value that only the sender writes.
    r"/api/v1/cart/lines/[^/]+|/cart/(set/[^/]+|remove/[^/]+|coupon)|/preferences": SAFE,
    r"/orders/[^/]+/reorder": SAFE,
    r"(/api/v1)?/(products/[^/]+/review|addresses(/.+)?)": SAFE,
    r"/api/v1/sessions(/current)?|/sign-in|/sign-out": SAFE,
    r"/api/v1/staff/(products(/[^/]+)?|coupons/[^/]+|reviews/[^/]+)": _NEEDS_KEY,
    r"/api/v1/accounts|/sign-up": _SIGN_UP,
    r"/api/v1/password-resets|/forgot-password": _ASK_RESET,
    r"/api/v1/password-resets/confirm|/reset-password": _RESET,
    r"/cart/add/[^/]+": _ADD_TO_CART,
}


def advice(scope: Scope) -> str:
    if scope["method"] in ("GET", "HEAD"):
        return SAFE
    path = scope["path"]
    found = next((text for paths, text in _WRITES.items() if re.fullmatch(paths, path)), None)
    if found == _NEEDS_KEY and b"idempotency-key" in dict(scope["headers"]):
        return SAFE
    return found or CHECK_FIRST
