"""The files that the checks read say what the code does."""

import json
from collections import defaultdict

from shop_chassis.calls.rpc import RpcClient
from shop_chassis.service import Service
from shop_ops import topology
from shop_ops.contracts import files
from tests.contracts import wiring


async def test_the_committed_openapi_file_is_what_the_gateway_serves():
    committed = json.loads(wiring.OPENAPI.read_bytes())
    assert await wiring.openapi() == committed, "Run `make openapi`."


async def test_each_contract_covers_every_call_and_event_that_its_consumer_wires(monkeypatch):
    used = defaultdict(set)

    def note_calls(bind):
        def noted(client, name, *kinds):
            package = client._service.file.package
            used[client.dependency.caller].add(f"{package}.{name}")
            return bind(client, name, *kinds)

        return noted

    def note_events(service, _producer, _database, handlers, on_commit=None):
        used[service.name] |= {event.DESCRIPTOR.full_name for event in handlers}

    monkeypatch.setattr(RpcClient, "single", note_calls(RpcClient.single))
    monkeypatch.setattr(RpcClient, "plural", note_calls(RpcClient.plural))
    monkeypatch.setattr(Service, "consume", note_events)
    wiring.wired()

    assert len(used) >= 5
    for part in topology.modules():
        contract = files.contract_of(part.name)
        stated = {f"shop.{each.of}" for each in contract.calls + contract.events}
        assert stated == used[part.name], f"Mend the contract.yaml of {part.name}."
