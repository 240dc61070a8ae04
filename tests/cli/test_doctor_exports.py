"""The webhook and OpenTelemetry, as `doctor` and the settings show them."""

import json
from pathlib import Path

import pytest

from rotgauge.scripted import ScriptedUpstream
from rotgauge.settings import load
from tests.receivers import receiving


@pytest.fixture
def doctor(rotgauge):
    """Gives the last line, with single spaces."""
    with ScriptedUpstream(lambda _: "OK") as upstream:

        def run(*flags, **variables):
            result = rotgauge("doctor", f"--upstream={upstream.url}", *flags, env=variables)
            assert "hunter2" not in result.output
            return " ".join(result.stdout.splitlines()[-1].split())

        yield run


def test_doctor_posts_to_the_webhook_only_when_asked(doctor):
    with receiving() as webhook:
        variables = {"ROTGAUGE_NOTIFY": f"{webhook.url}/hunter2"}
        assert doctor(**variables).startswith("ok notify A webhook is set")
        assert doctor(**variables, ROTGAUGE_HOST="0.0.0.0").endswith("Fix: set public_url.")
        assert webhook.rest() == []
        assert doctor("--test-notify", **variables).startswith("ok notify The webhook took a test message.")
        assert "rotgauge doctor" in json.loads(webhook.next().body)["text"]
        webhook.statuses.append(404)
        assert doctor("--test-notify", **variables).startswith("failed notify The webhook of --notify answered 404.")
    assert doctor("--test-notify").startswith("failed notify No webhook is set.")


def test_doctor_reads_the_opentelemetry_variables_and_sends_nothing(doctor):
    with receiving() as collector:
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"{collector.url}/hunter2"}
        assert doctor(**variables).startswith(f"ok opentelemetry serve exports spans to {collector.url}.")
        wrong = doctor(**variables, OTEL_EXPORTER_OTLP_PROTOCOL="grpc")
        assert wrong.startswith("warning opentelemetry OTEL_EXPORTER_OTLP_PROTOCOL is 'grpc'")
        assert collector.rest() == []


@pytest.mark.parametrize(
    ("flag", "value"), [("--notify", "chat/hunter2"), ("--public-url", "https://me:hunter2@rotgauge.example.com")]
)
def test_a_bad_url_is_refused_and_not_shown(rotgauge, flag, value):
    result = rotgauge("serve", "--upstream=http://127.0.0.1:9", flag, value)
    assert (result.exit_code, f"flag {flag}: bad value" in result.output, "hunter2" in result.output) == (
        2,
        True,
        False,
    )


def test_a_file_that_was_only_found_cannot_name_a_webhook(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("rotgauge.toml").write_text('notify = "https://chat.example.com/hunter2"\n')
    assert load().notify is None
    assert "notify is ignored in a file that was only found" in capsys.readouterr().err
    named = load(config=Path("rotgauge.toml"))
    assert named.notify.get_secret_value() == "https://chat.example.com/hunter2"
    assert "hunter2" not in repr(named) + named.model_dump_json()
