"""A shopper with an account, and how to read a refusal."""

from tests.clients import Shopper, unique

PASSWORD = "monsoon rain 1971"


def new_address():
    return f"{unique('rina')}@example.com"


class Member(Shopper):
    def __enter__(self):
        super().__enter__()
        self.email = new_address()
        details = {"email": self.email, "password": PASSWORD, "name": "Rina"}
        self.use(self.post("/accounts", json=details))
        return self


def sign_in(client, email, password=PASSWORD):
    return client.post("/sessions", json={"email": email, "password": password})


def problem(response):
    """The status and the cause, of an answer that must be a well-formed problem."""
    assert response.headers.get("content-type") == "application/problem+json", response.text
    body = response.json()
    assert body["status"] == response.status_code
    assert body["title"] and body["detail"]
    return response.status_code, body["type"].removeprefix("/problems/")
