"""Use a released shop, upgrade it with work in flight, and find everything again."""

import json
from pathlib import Path

import yaml

from tests.clients import PASSWORD, Shopper, Staff, charges, eventually, mail_to
from tests.upgrade.installation import Addresses, Installation

TWINS = {"umbrella": 300_00, "UMBRELLA": 500_00}  # a release allowed SKUs that differ only in case
STAFF_PAGES = ["/staff/coupons", "/staff/reviews", "/categories"]
MEMBER_PAGES = ["/account", "/addresses", "/products?q=ইলিশ", "/products/UMBRELLA/reviews"]
POLICY = "queue.depth=2500", "calls.gateway.review.attempts=1"


def holds(now, before):
    """Whether `now` has all that `before` had. A later version may add fields."""
    if isinstance(before, dict):
        return all(key in now and holds(now[key], value) for key, value in before.items())
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds, now, before))
    return now == before


def ok(response):
    assert response.is_success, response.text
    return response.json()


class Upgrade:
    def __init__(self, folder, commit, runtime):
        self._folder, self._runtime = folder, runtime
        self._clone = Installation(folder / "my shop", commit)
        self._backup = folder / "shop.dump"

    def run(self):
        clone = self._clone
        clone.add_the_guides_service()
        try:
            clone.shop("up", "--runtime", self._runtime, "--port", "0")
            self._use_the_release()
            self._leave_work_in_flight()
            clone.shop("backup", self._backup)
            clone.pull()
            clone.make("down", "up")
            self._check_what_only_a_home_keeps()
            self._check_the_data()
            clone.shop("reset", "--yes")

            clone.use_home(self._folder / "new home")
            clone.shop("up", "--runtime", self._runtime, "--port", "0")
            clone.shop("restore", self._backup)
            self._check_the_data()
        finally:
            clone.shop("reset", "--yes")

    def _use_the_release(self):
        shop = Addresses(self._clone)
        with Staff(shop) as staff, Shopper(shop) as member:
            for sku, price in TWINS.items():
                product = {"name": sku, "name_bn": "ছাতা", "price_minor": price, "available": 50}
                ok(staff.put(f"/staff/products/{sku}", json=product))
            ok(staff.put("/staff/coupons/RAIN", json={"percent_off": 10, "max_uses": 5}))
            self._email = member.sign_up()
            ok(member.post("/addresses", json={"text": "বাড়ি ১২, ধানমন্ডি, ঢাকা"}))

            paid = member.buy({"umbrella": 2}, key="first", coupon="RAIN", email=self._email)
            shipped, cancelled = (member.buy({"UMBRELLA": 1})["id"] for _ in range(2))
            declined = member.order({"umbrella": 1}, card="tok_declined").json()["order_id"]
            ok(staff.post(f"/staff/orders/{shipped}/ship"))
            ok(member.post(f"/orders/{cancelled}/cancel"))
            self._audit()
            ok(member.put("/products/UMBRELLA/review", json={"rating": 4, "text": "Kept me dry."}))
            ok(member.put("/cart/lines/umbrella", json={"quantity": 3}))

            self._paid, self._token = paid, member.headers["authorization"]
            self._cart = ok(member.get("/cart"))
            self._inbox = ok(member.get("/notifications"))["items"]
            orders = [f"/orders/{each}" for each in (paid["id"], shipped, cancelled, declined)]
            self._seen_by_member = {path: ok(member.get(path)) for path in MEMBER_PAGES + orders}
            self._seen_by_staff = {path: ok(staff.get(path)) for path in STAFF_PAGES}
        self._clone.shop("scale", "order", "2")
        self._clone.shop("policy", "set", *POLICY)
        self._policy = self._clone.shop("policy", "show")
        self._status = self._clone.status()

    def _leave_work_in_flight(self):
        """An event that one consumer has not read, and an order between its steps."""
        with self._signed_in() as member:
            self._clone.shop("kill", "rewards")
            self._unread = member.buy({"umbrella": 1})
            self._clone.shop("kill", "payment")
            self._pending = ok(member.order({"UMBRELLA": 4}))
            assert self._pending["status"] == "pending"

    def _check_what_only_a_home_keeps(self):
        clone, shop = self._clone, Addresses(self._clone)
        now = clone.status()
        assert [now[key] == self._status[key] for key in ("runtime", "staff")] == [True, True]
        assert holds(now["urls"], self._status["urls"])
        ready = {each["name"] for each in now["instances"] if each["state"] == "ready"}
        assert ready >= {each["name"] for each in self._status["instances"]}

        assert holds(yaml.safe_load(clone.shop("policy", "show")), yaml.safe_load(self._policy))
        (file := self._folder / "policy.yaml").write_text(self._policy)
        clone.shop("policy", "use", file)

        assert len(mail_to(shop, self._email)) == 1
        with Shopper(shop) as member:
            member.headers["authorization"] = self._token
            assert holds(ok(member.get("/cart"))["lines"], self._cart["lines"])
            assert ok(member.get("/cart"))["revision"] == self._cart["revision"]

    def _check_the_data(self):
        shop = Addresses(self._clone)
        with Staff(shop) as staff, self._signed_in() as member:
            resumed = member.reaches(self._pending["id"], "paid", within=30)
            assert charges(shop, resumed["id"]) == [("succeeded", resumed["total_minor"])]
            self._audit()
            for client, seen in (member, self._seen_by_member), (staff, self._seen_by_staff):
                for path, before in seen.items():
                    assert holds(now := ok(client.get(path)), before), (path, now, before)
            inbox = ok(member.get("/notifications"))["items"]
            assert holds(inbox[2:], self._inbox)  # after those of the two orders in flight

            again = member.order({"umbrella": 2}, "first", coupon="RAIN", email=self._email)
            assert ok(again)["id"] == self._paid["id"]

            both = member.buy(dict.fromkeys(TWINS, 1))
            assert {each["sku"]: each["unit_price_minor"] for each in both["lines"]} == TWINS
            ok(staff.put("/staff/products/umbrella", json={"name": "Small umbrella"}))
            left = {"umbrella": 50 - 2 - 1 - 1, "UMBRELLA": 50 - 1 - 4 - 1}
            eventually(lambda: {sku: member.available(sku) for sku in TWINS} == left)
            assert ok(member.get("/products/UMBRELLA"))["name"] == "UMBRELLA"

            self._audit()
            orders = ok(member.get("/orders"))["items"]
            earned = sum(o["total_minor"] // 100_00 for o in orders if o["status"] != "rejected")
            asking = Path(__file__).with_name("points.py")
            assert int(self._clone.python(asking, self._email)) == earned > 0

    def _signed_in(self):
        return Shopper(Addresses(self._clone), email=self._email, password=PASSWORD)

    def _audit(self):
        assert json.loads(self._clone.shop("audit", "--json"))["ok"]
