"""Schemathesis makes requests from /openapi.json, valid and not, and checks each answer by it."""

import itertools
from contextlib import ExitStack

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.api.members import Member
from tests.clients import Shopper, unique

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
END_THE_SESSION = ("/sessions", "/sessions/current", "/accounts")


class Sandbox:
    """Points requests at things of this test's own, so they get past 404 and harm no other test."""

    def __init__(self, staff, member):
        self.prefix = unique("f")[:8]
        self.sku = staff.new_product(available=1_000_000)
        review = member.put(f"/products/{self.sku}/review", json={"rating": 5})
        self.known = {
            "sku": self.sku,
            "order_id": member.buy({self.sku: 1})["id"],
            "review_id": review.json()["id"],
            "address_id": member.post("/addresses", json={"text": "Sylhet"}).json()["id"],
        }
        self.written = set()

    def confine(self, case, aim):
        """With `aim`, name things that exist. Without, keep the generated names, but prefixed."""
        for name, value in case.path_parameters.items():
            if aim and name in self.known:
                case.path_parameters[name] = self.known[name]
            elif name in ("sku", "code"):
                case.path_parameters[name] = f"{self.prefix}{value}"
        body = case.body if isinstance(case.body, dict) else {}
        if isinstance(body.get("email"), str):
            body["email"] = self.prefix + body["email"]
        if isinstance(body.get("coupon"), str):
            body["coupon"] = "" if aim else self.prefix + body["coupon"]
        for line in body["lines"] if isinstance(body.get("lines"), list) else []:
            if isinstance(line, dict) and isinstance(line.get("sku"), str):
                line["sku"] = self.sku if aim else self.prefix + line["sku"]
        changes = [body]
        if isinstance(body.get("products"), dict):
            body["products"] = {self.prefix + sku: v for sku, v in body["products"].items()}
            changes += body["products"].values()
        for change in changes:
            if isinstance(change, dict) and isinstance(change.get("category"), str):
                change["category"] = self.prefix + change["category"]

    def note(self, case, response):
        if "/staff/products" in case.path and response.status_code < 300:
            self.written |= set(case.body.get("products", [response.json().get("sku")]))

    def tidy(self, staff):
        plain = {"name": "Generated", "name_bn": "", "category": "", "picture": ""}
        for sku in self.written:
            assert staff.put(f"/staff/products/{sku}", json=plain).status_code == 200


def try_out(operation, mode, examples, send):
    every_other = itertools.cycle([True, False])

    @settings(
        max_examples=examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(operation.as_strategy(generation_mode=mode))
    def check(case):
        send(case, aim=next(every_other))

    check()


@pytest.mark.parametrize("examples", [4, pytest.param(60, marks=pytest.mark.long)])
def test_generated_requests_get_no_5xx_and_answers_that_fit_the_schema(stack, staff, examples):
    schema = schemathesis.openapi.from_url(stack.url("shop") + "/openapi.json")
    with ExitStack() as opened:
        guest, member = opened.enter_context(Shopper(stack)), opened.enter_context(Member(stack))
        connection = opened.enter_context(requests.Session())
        sandbox, succeeded = Sandbox(staff, member), set()
        opened.callback(sandbox.tidy, staff)

        def send(case, aim):
            sandbox.confine(case, aim)
            tokens = [client.headers["authorization"] for client in (guest, member, staff)]
            if case.path.endswith(END_THE_SESSION):
                tokens = [f"Bearer {guest.post('/sessions').json()['token']}"]
            for token in tokens:
                response = case.call(session=connection, headers={"Authorization": token})
                sandbox.note(case, response)
                case.validate_response(response, checks=CHECKS)
                if response.status_code < 300:
                    succeeded.add(case.operation.label)

        operations = [each.ok() for each in schema.get_all_operations()]
        for operation in operations:
            try_out(operation, GenerationMode.POSITIVE, examples, send)
            if operation.body or operation.query:
                try_out(operation, GenerationMode.NEGATIVE, examples, send)
    assert len(succeeded) > len(operations) * 2 / 3, "most requests should get past validation"


def test_no_log_holds_a_stack_trace(stack):
    logs = list(stack.home.path.glob("logs/*-[0-9].log"))
    assert logs
    for log in logs:
        assert "Traceback" not in log.read_text(errors="replace"), log.name
