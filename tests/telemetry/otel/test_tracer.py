"""From an agent's request, through the proxy and the SDK, to a collector that decodes the protobuf."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from rotgauge.engine.spans import LONGEST_PART, MOST_CHARACTERS
from rotgauge.model.context import Api
from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.server import running
from rotgauge.settings import Settings
from rotgauge.telemetry.otel import exporting
from rotgauge.telemetry.otel.variables import CONTENT_VARIABLE
from tests.builders import Dialogue, filler, png
from tests.proxy.harness import refusing_url
from tests.receivers import PATIENCE, join_threads, receiving

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
SAMPLED = f"00-{TRACE}-{PARENT}-01"
KEY = "c0rrect-h0rse-b4ttery"
NEVER = 3600


@pytest.fixture
def collector(monkeypatch):
    """Nothing is exported before the stop."""
    monkeypatch.setattr(exporting, "CLOSING_SECONDS", PATIENCE)
    with receiving() as receiver:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", str(PATIENCE))
        for name in ("OTEL_BSP_SCHEDULE_DELAY", "OTEL_BLRP_SCHEDULE_DELAY"):
            monkeypatch.setenv(name, f"{NEVER}000")
        yield receiver
    join_threads(("rotgauge-otel", "Otel"))


@pytest.fixture
def serving(tmp_path):
    @contextmanager
    def serve(answer="Your parcel is in Gdansk.", on_report=None, **settings):
        with (
            ScriptedUpstream(lambda _: answer) as upstream,
            running(Settings(upstream=upstream.url, port=0, data_dir=tmp_path, **settings), on_report) as proxy,
            httpx.Client(base_url=proxy.url, trust_env=False, timeout=PATIENCE) as client,
        ):

            def send(dialogue, **headers):
                """Returns the stored record."""
                call = dialogue.call()
                headers |= {"authorization": f"Bearer {KEY}"}
                response = client.post(f"/agents/desk{call.path}", content=call.body, headers=headers)
                proxy.drain()
                return client.get(f"/rotgauge/api/turns/{response.headers['x-rotgauge-turn']}").json()

            yield SimpleNamespace(turn=send, get=client.get, upstream=upstream)

    return serve


def plain(value):
    kind = value.WhichOneof("value")
    return [plain(each) for each in value.array_value.values] if kind == "array_value" else getattr(value, kind)


def attributes(item):
    return {pair.key: plain(pair.value) for pair in item.attributes}


def received(collector):
    got = SimpleNamespace(spans=[], logs=[], resources=[], bodies={}, headers=[])
    for post in collector.rest():
        got.bodies[post.path] = got.bodies.get(post.path, b"") + post.body
        got.headers.append(post.headers)
        if post.path == "/v1/traces":
            for batch in ExportTraceServiceRequest.FromString(post.body).resource_spans:
                got.resources.append(attributes(batch.resource))
                got.spans += [span for scope in batch.scope_spans for span in scope.spans]
        else:
            for batch in ExportLogsServiceRequest.FromString(post.body).resource_logs:
                got.logs += [record for scope in batch.scope_logs for record in scope.log_records]
    return got


def asking(api=Api.CHAT, **extra):
    return Dialogue(api, "Always answer in JSON. Never use emoji.", **extra).user(f"Where is order {KEY}?")


def test_a_turn_is_a_genai_span_under_the_callers_span(serving, collector, api):
    dialogue = asking(api)
    with serving(Say("Your parcel is in Gdansk.", input_tokens=31), disable=["format-not-enforced"]) as proxy:
        record = proxy.turn(dialogue, traceparent=SAMPLED, tracestate="vendor=1")
        assert TRACE in proxy.get(f"/rotgauge/turns/{record['id']}").text
        assert proxy.upstream.received[0].headers["traceparent"] == SAMPLED
    got = received(collector)
    (span,) = got.spans
    operation, provider = {"messages": ("chat", "anthropic"), "gemini": ("generate_content", "gcp.gen_ai")}.get(
        api, ("chat", "openai")
    )
    assert (span.name, span.kind) == (f"{operation} {dialogue.model}", Span.SPAN_KIND_CLIENT)
    assert (span.trace_id.hex(), span.parent_span_id.hex(), span.trace_state) == (TRACE, PARENT, "vendor=1")
    assert span.start_time_unix_nano == int(record["time"] * 1e9) < span.end_time_unix_nano
    assert (record["trace_id"], span.status.code) == (TRACE, Status.STATUS_CODE_UNSET)
    expected = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": dialogue.model,
        "gen_ai.response.finish_reasons": ["stop"],
        "gen_ai.usage.input_tokens": 31,
        "gen_ai.usage.output_tokens": record["usage"]["output"],
        "server.address": "127.0.0.1",
        "server.port": httpx.URL(proxy.upstream.url).port,
        "rotgauge.agent": "desk",
        "rotgauge.conversation.id": record["conversation"],
        "rotgauge.turn.id": record["id"],
        "rotgauge.warnings": ["rule-broken"],
        "rotgauge.rules.kept": 1,
        "rotgauge.rules.broken": 1,
    }
    assert {name: attributes(span).get(name) for name in expected} == expected
    assert not {"gen_ai.conversation.id", "gen_ai.request.stream", "error.type"} & attributes(span).keys()
    assert got.resources[0]["service.name"] == "rotgauge"


def test_findings_and_verdicts_are_evaluation_results_of_the_span(serving, collector):
    with serving() as proxy:
        record = proxy.turn(asking())
    got = received(collector)
    (span,) = got.spans
    assert {(log.event_name, log.trace_id, log.span_id) for log in got.logs} == {
        ("gen_ai.evaluation.result", span.trace_id, span.span_id)
    }

    def labels(items):
        return {a["gen_ai.evaluation.name"]: a["gen_ai.evaluation.score.label"] for a in map(attributes, items)}

    findings = {finding["code"]: finding["severity"] for finding in record["findings"]}
    verdicts = {f"rule {rule['id']}": {"kept": "pass", "broken": "fail"}[rule["verdict"]] for rule in record["rules"]}
    assert (findings["rule-broken"], sorted(verdicts.values())) == ("warning", ["fail", "pass"])
    assert (labels(got.logs), labels(span.events)) == (findings | verdicts, findings)


def test_a_failed_stream_with_the_clients_own_id(serving, collector):
    with serving(Say("Slow down.", status=429)) as proxy:
        proxy.turn(asking(stream=True, max_tokens=10**30), **{"x-rotgauge-conversation": "ticket-7"})
    (span,) = received(collector).spans
    expected = {"error.type": "429", "gen_ai.request.stream": True, "gen_ai.conversation.id": "ticket-7"}
    assert attributes(span).items() >= expected.items()
    assert span.status.code == Status.STATUS_CODE_ERROR


@pytest.mark.parametrize("header", ["", "nonsense", f"00-{'0' * 32}-{PARENT}-01", f"ff-{TRACE}-{PARENT}-01"])
def test_without_a_valid_parent_the_turn_starts_a_trace(serving, collector, header):
    with serving() as proxy:
        record = proxy.turn(asking(), traceparent=header)
    (span,) = received(collector).spans
    assert (span.parent_span_id, span.trace_id.hex()) == (b"", record["trace_id"])


def test_a_trace_that_the_caller_does_not_sample_is_only_noted(serving, collector):
    with serving() as proxy:
        assert proxy.turn(asking(), traceparent=f"00-{TRACE}-{PARENT}-00")["trace_id"] == TRACE
    assert collector.rest() == []


def test_the_sdk_reads_its_own_variables(serving, collector, monkeypatch):
    monkeypatch.setenv("OTEL_SERVICE_NAME", "gateway")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-team=search")
    monkeypatch.setenv("OTEL_LOGS_EXPORTER", "none")
    with serving() as proxy:
        proxy.turn(asking())
    got = received(collector)
    assert (got.resources[0]["service.name"], got.headers[0]["x-team"], got.logs) == ("gateway", "search", [])


@pytest.mark.parametrize(
    ("capture", "switch", "on_spans", "in_logs"),
    [
        ("full", "", set(), set()),
        ("metrics", "SPAN_AND_EVENT", set(), set()),
        ("evidence", "SPAN_AND_EVENT", {"rule", "reply"}, {"rule", "reply"}),
        ("full", "EVENT_ONLY", set(), {"rule", "reply"}),
        ("full", "SPAN_ONLY", {"rule", "reply", "question"}, set()),
    ],
)
def test_text_needs_both_the_capture_level_and_the_switch(
    serving, collector, monkeypatch, capture, switch, on_spans, in_logs
):
    monkeypatch.setenv(CONTENT_VARIABLE, switch)
    with serving(capture=capture) as proxy:
        proxy.turn(asking())
    texts = {"rule": b"Always answer", "question": b"Where is order", "reply": b"Gdansk", "key": KEY.encode()}
    bodies = received(collector).bodies
    found = {path: {name for name, text in texts.items() if text in body} for path, body in bodies.items()}
    assert found == {"/v1/traces": on_spans, "/v1/logs": in_logs}


def test_a_span_has_the_new_messages_masked_and_within_a_limit(serving, collector, monkeypatch):
    monkeypatch.setenv(CONTENT_VARIABLE, "SPAN_ONLY")
    dialogue = asking(Api.MESSAGES)
    with serving("{}", capture="full") as proxy:
        proxy.turn(dialogue)
        dialogue.assistant("{}").user("And this one?", [png(1)])
        proxy.turn(dialogue.tool("track", "x " * (LONGEST_PART // 2 - 5) + KEY + " y" * 50, {"order": 7}))
        dialogue.assistant("{}")
        for number in range(30):
            dialogue.tool("track", filler(2000, number))
        proxy.turn(dialogue)
    first, second, third = map(attributes, received(collector).spans)
    assert json.loads(first["gen_ai.system_instructions"]) == [{"type": "text", "content": dialogue.system}]
    assert json.loads(first["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "Where is order [masked]?"}]}
    ]
    assert json.loads(first["gen_ai.output.messages"]) == [
        {"role": "assistant", "parts": [{"type": "text", "content": "{}"}], "finish_reason": "stop"}
    ]
    parts = [part for message in json.loads(second["gen_ai.input.messages"]) for part in message["parts"]]
    assert [part["type"] for part in parts] == ["text", "text", "image", "tool_call", "tool_call_response"]
    assert (parts[3]["name"], parts[3]["id"]) == ("track", parts[4]["id"])
    assert parts[4]["response"].endswith("x [masked] y…")
    assert MOST_CHARACTERS < len(third["gen_ai.input.messages"]) < MOST_CHARACTERS * 1.25  # with JSON's escapes


def test_run_the_demo_and_the_fixture_export_nothing(serving, collector):
    with serving(on_report=lambda _: None) as proxy:
        assert proxy.turn(asking())["trace_id"] is None
    assert collector.rest() == []


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "OTEL_EXPORTER_OTLP_PROTOCOL is 'grpc', but only http/protobuf"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "0", "max_queue_size must be a positive integer"),
    ],
)
def test_a_variable_that_cannot_be_followed_is_logged_and_traffic_goes_on(
    serving, collector, monkeypatch, capsys, name, value, said
):
    monkeypatch.setenv(name, value)
    with serving() as proxy:
        assert proxy.turn(asking())["status"] == 200
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "No spans are exported." in line]
    assert said in line
    assert collector.rest() == []


def test_a_collector_that_takes_no_logs_is_named_once_and_counted(serving, collector, monkeypatch, capsys):
    monkeypatch.setenv("OTEL_BLRP_MAX_EXPORT_BATCH_SIZE", "1")
    collector.statuses += [405, 405]
    with serving() as proxy:
        proxy.turn(asking())
        for _ in range(3):  # the third is sent once the second has failed
            collector.next()
        assert 'rotgauge_internal_errors_total{stage="otel"}' in proxy.get("/metrics").text
    assert capsys.readouterr().err.count("set OTEL_LOGS_EXPORTER=none. It answered 405.") == 1


def test_a_collector_that_refuses_does_not_delay_the_stop(serving, collector, monkeypatch, capsys):
    # So only the first refusal can end the wait.
    monkeypatch.setattr(exporting, "CLOSING_SECONDS", NEVER)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", str(NEVER))
    with refusing_url() as url:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{url}/hunter2")
        with serving() as proxy:
            assert proxy.turn(asking())["status"] == 200
        join_threads(("rotgauge-otel", "Otel"))
    log = capsys.readouterr().err
    assert f"The OpenTelemetry collector at {url} did not take a batch of spans." in log
    assert "hunter2" not in log


def test_a_collector_that_hangs_holds_up_neither_traffic_nor_the_stop(serving, collector, monkeypatch, capsys):
    monkeypatch.setattr(exporting, "CLOSING_SECONDS", 0)
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1")
    monkeypatch.setenv("OTEL_LOGS_EXPORTER", "none")
    collector.gate.clear()
    with serving() as proxy:
        proxy.turn(asking())
        collector.next()
        assert proxy.turn(asking().assistant("{}").user("Well?"))["status"] == 200
    assert "did not take a batch of spans" in capsys.readouterr().err


@pytest.mark.parametrize(("disabled", "is_loaded"), [(None, False), ("true", False), ("false", True)])
def test_the_sdk_is_imported_only_when_it_is_used(collector, tmp_path, disabled, is_loaded):
    code = f"""if True:
        import sys
        from rotgauge.server.app import build_app
        from rotgauge.settings import Settings
        build_app(Settings(upstream={collector.url!r}, data_dir={str(tmp_path)!r})).close()
        print(any(name.startswith(("opentelemetry", "google.protobuf")) for name in sys.modules))
    """
    variables = {"OTEL_SDK_DISABLED": disabled} if disabled else {"OTEL_EXPORTER_OTLP_ENDPOINT": ""}
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == (str(is_loaded), "")
