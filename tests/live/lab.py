import httpx

from tests.clients import eventually


class Lab(httpx.Client):
    """The live view's API, as its page uses it."""

    def __init__(self, stack):
        super().__init__(base_url=stack.url("lab"), timeout=20)
        self._after = 0

    def state(self):
        """The next snapshot."""
        state = self.get("/api/state", params={"after": self._after}).json()
        self._after = state["at"]
        return state

    def states(self, part):
        (node,) = (node for node in self.state()["nodes"] if node["name"] == part)
        return set(node["instances"].values())

    def shows(self, part, state):
        eventually(lambda: self.states(part) == {state})

    def press(self, action, value=""):
        return self.post("/api/actions", json={"action": action, "value": value})

    def checkout_trace(self, order_id):
        found = self.get("/api/traces", params={"q": order_id}).json()
        placed = [trace["id"] for trace in found if trace["name"].startswith("POST")]
        assert len(placed) == 1, found
        return self.get(f"/api/traces/{placed[0]}").json()
