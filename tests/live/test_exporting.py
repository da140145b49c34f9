"""The standard OTEL_* settings and the logs, each in a process of its own."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

SERVE = """
from shop_chassis.telemetry import logs, tracing

logs.configure("demo-1")
provider = tracing.configure("demo", "demo-1")
try:
    with tracing.begin("GET /failing", "errors", ""):
        logs.log.info("inside")
        raise KeyError
except KeyError:
    logs.log.exception("afterwards")
logs.log.info("outside")
for _ in range(200):
    with tracing.begin("GET /", "pages", ""):
        pass
provider.force_flush()
"""


@pytest.fixture
def serve():
    """Serves 201 requests under some settings. Returns what a collector got, and the log."""
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                about = {a.key: a.value.string_value for a in resource.resource.attributes}
                about |= {"path": self.path, "key": self.headers["x-key"]}
                received.extend((about, span) for span in resource.scope_spans[0].spans)
            self.send_response(200)
            self.end_headers()

    def run(**settings):
        endpoint = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        environment = {"PATH": os.environ["PATH"], **endpoint, **settings}
        printed = subprocess.check_output([sys.executable, "-c", SERVE], env=environment)
        return received, {line["event"]: line for line in map(json.loads, printed.splitlines())}

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield run
        server.shutdown()


def test_traces_go_where_the_settings_say_and_logs_name_them(serve):
    spans, log = serve(
        OTEL_EXPORTER_OTLP_HEADERS="x-key=abc",
        OTEL_RESOURCE_ATTRIBUTES="class=7b",
        OTEL_TRACES_SAMPLER="",  # as Compose passes on a setting that nobody made
    )
    about, failing = spans[0]
    assert (about["path"], about["key"], about["class"]) == ("/v1/traces", "abc", "7b")
    assert about["service.name"] == "demo"
    assert log["inside"]["trace_id"] == log["afterwards"]["trace_id"] == failing.trace_id.hex()
    assert "trace_id" not in log["outside"]
    assert 20 < len(spans) < 100, "a burst is sampled"


def test_a_standard_sampler_replaces_ours(serve):
    spans, _ = serve(OTEL_TRACES_SAMPLER="always_on")
    assert len(spans) == 201


def test_exporting_can_be_switched_off(serve):
    spans, log = serve(OTEL_TRACES_EXPORTER="none")
    assert not spans
    assert "trace_id" in log["inside"]
