"""A shopper with an account, and how to read a refusal."""

from tests.clients import PASSWORD, Shopper


class Member(Shopper):
    def __enter__(self):
        super().__enter__()
        self.email = self.sign_up()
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
