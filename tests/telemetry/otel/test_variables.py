import pytest

from rotgauge.telemetry.otel.variables import CONTENT_VARIABLE, Export, VariableError, export_in

ORIGIN = "http://127.0.0.1:4318"
BASE = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://me:hunter2@127.0.0.1:4318/hunter2"}


@pytest.mark.parametrize(
    ("variables", "export"),
    [
        ({}, None),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": " ", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, None),
        ({"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": ORIGIN}, None),
        (BASE | {"OTEL_SDK_DISABLED": "TRUE", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, None),
        (BASE | {"OTEL_TRACES_EXPORTER": "none"}, None),
        (BASE | {"OTEL_SDK_DISABLED": "false"}, Export(ORIGIN, ORIGIN, False, False)),
        (BASE | {"OTEL_LOGS_EXPORTER": "none", CONTENT_VARIABLE: "SPAN_ONLY"}, Export(ORIGIN, None, True, False)),
        ({"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{ORIGIN}/v1/traces"}, Export(ORIGIN, None, False, False)),
    ],
)
def test_only_a_named_endpoint_is_used(variables, export):
    assert export_in(variables) == export


def test_a_signals_own_variable_comes_first():
    protocols = {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "http/protobuf"}
    assert export_in(BASE | protocols | {"OTEL_LOGS_EXPORTER": "none"}).traces == ORIGIN


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_LOGS_PROTOCOL", "http/json"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "collector:4318/hunter2"),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        (CONTENT_VARIABLE, "everything"),
    ],
)
def test_an_error_names_its_variable_and_no_url(name, value):
    with pytest.raises(VariableError, match=f"^{name} ") as raised:
        export_in(BASE | {name: value})
    assert "hunter2" not in str(raised.value)
