"""Everything that the shop says to a customer, in English and in Bengali."""

from collections.abc import Mapping
from dataclasses import dataclass

from shop_notification.domain import Kind


@dataclass(frozen=True)
class Wording:
    digits: Mapping[int, int]
    subjects: Mapping[Kind, str]
    summaries: Mapping[Kind, str]
    reasons: Mapping[str, str]  # by cause; for any other, the order's own message is used
    amounts: tuple[str, str, str, str, str]  # subtotal, discount, VAT, delivery, total
    deliver_to: str
    see_order: str


ENGLISH = Wording(
    digits={},
    subjects={
        Kind.PAID: "Order {number} is confirmed",
        Kind.REJECTED: "Order {number} did not go through",
        Kind.SHIPPED: "Order {number} is on its way",
        Kind.REFUNDED: "Order {number} is refunded",
        Kind.RESET: "Reset your Bazarghar password",
    },
    summaries={
        Kind.PAID: "Thank you. We have received your payment of {total}.",
        Kind.REJECTED: "{reason} You have not been charged.",
        Kind.SHIPPED: "Your order has left our store.",
        Kind.REFUNDED: "Your order is cancelled, and {total} has gone back to your card.",
        Kind.RESET: (
            "To choose a new password, open this link within {minutes} minutes. It works once."
            "\n\n{link}\n\nIf you did not ask for this, ignore it. Your password stays as it is."
        ),
    },
    reasons={},
    amounts=("Subtotal", "Discount", "VAT", "Delivery", "Total"),
    deliver_to="Deliver to",
    see_order="See your order",
)

BENGALI = Wording(
    digits=str.maketrans("0123456789", "০১২৩৪৫৬৭৮৯"),
    subjects={
        Kind.PAID: "অর্ডার {number} নিশ্চিত হয়েছে",
        Kind.REJECTED: "অর্ডার {number} সম্পন্ন হয়নি",
        Kind.SHIPPED: "অর্ডার {number} পাঠানো হয়েছে",
        Kind.REFUNDED: "অর্ডার {number}-এর টাকা ফেরত দেওয়া হয়েছে",
        Kind.RESET: "বাজারঘরের পাসওয়ার্ড বদলান",
    },
    summaries={
        Kind.PAID: "ধন্যবাদ। আপনার {total} আমরা পেয়েছি।",
        Kind.REJECTED: "{reason} আপনার কোনো টাকা কাটা হয়নি।",
        Kind.SHIPPED: "আপনার অর্ডার আমাদের দোকান থেকে রওনা হয়েছে।",
        Kind.REFUNDED: "আপনার অর্ডার বাতিল হয়েছে, এবং {total} আপনার কার্ডে ফেরত গেছে।",
        Kind.RESET: (
            "নতুন পাসওয়ার্ড দিতে {minutes} মিনিটের মধ্যে এই লিংকটি খুলুন। এটি একবারই কাজ করবে।"
            "\n\n{link}\n\nআপনি অনুরোধ না করে থাকলে কিছু করতে হবে না। পাসওয়ার্ড আগের মতোই থাকবে।"
        ),
    },
    reasons={
        "card-declined": "কার্ডটি গ্রহণ করা হয়নি।",
        "out-of-stock": "একটি পণ্য যথেষ্ট মজুত নেই।",
        "price-changed": "অর্ডার করার সময় দাম বদলে গেছে।",
        "order-expired": "অর্ডারটি সময়মতো সম্পন্ন করা যায়নি।",
        "unknown-product": "একটি পণ্য এখন বিক্রি হচ্ছে না।",
        "unknown-coupon": "এই নামে কোনো কুপন নেই।",
        "coupon-not-usable": "কুপনটি এই অর্ডারে ব্যবহার করা যাবে না।",
    },
    amounts=("পণ্যের দাম", "ছাড়", "ভ্যাট", "ডেলিভারি", "মোট"),
    deliver_to="ডেলিভারির ঠিকানা",
    see_order="অর্ডারটি দেখুন",
)


def wording_in(language: str) -> Wording:
    return BENGALI if language == "bn" else ENGLISH
