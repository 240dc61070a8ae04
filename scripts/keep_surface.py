#!/usr/bin/env python3
"""Lists this release's public surface as tests/surface/VERSION.txt. Every later release must still have each line.

Commands, settings, the turn record and the Python names are read from their definitions. Routes, metrics, the log and
the other JSON outputs are observed on a real proxy, so a new one of those needs a line or a turn in this script.
"""

import argparse
import inspect
import io
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr
from enum import EnumType
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args
from unittest.mock import patch

import httpx
import msgspec
import typer
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner

import rotgauge
from rotgauge import server, testing
from rotgauge.cli.application import app
from rotgauge.model.record import TurnRecord
from rotgauge.scripted import Received, ScriptedUpstream
from rotgauge.settings import Settings, SettingsError, load

RELEASES = Path(__file__).resolve().parent.parent / "tests" / "surface"
SYSTEM = "Begin every reply with 'ACK:'. Always answer in English. Always answer in Polish. Be kind."
ORDERS = "".join(f"order {7000 + number} was shipped on day {number % 28 + 1}\n" for number in range(400))
ROUTES = """
    GET /
    GET /favicon.ico
    GET /healthz
    GET /readyz
    GET /metrics
    GET /rotgauge
    GET /rotgauge/adherence
    GET /rotgauge/conversations/{conversation}
    GET /rotgauge/turns/{turn}
    GET /rotgauge/login
    POST /rotgauge/login
    POST /rotgauge/logout
    GET /rotgauge/api/conversations?agent=shop&order=worst&limit=5
    GET /rotgauge/api/conversations/{conversation}
    GET /rotgauge/api/turns/{turn}
    GET /rotgauge/api/conversations?limit=0
    GET /rotgauge/api/holdout?agent=shop&model=gpt-4o
    GET /rotgauge/api/handles/{handle}?lines=1-2
    POST /rotgauge/api/truncations
    POST /v1/chat/completions
    POST /v1/responses
    POST /v1/messages
    POST /agents/shop/v1/chat/completions
    DELETE /rotgauge/api/conversations/{conversation}
"""
# Other programs' variables and our request headers are in no table, so they are found as quoted names in the source.
VARIABLE = re.compile(r'"((?:ROTGAUGE|OPENAI|ANTHROPIC|AZURE|OPENROUTER|CODEX|SSL)(?!_VARIABLES)(?:_[A-Z]+)+)"')
HEADER = re.compile(r'"(x-rotgauge-[a-z-]+)"')


def surface() -> list[str]:
    """One line for each thing that a user's program may rely on."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("ROTGAUGE_")}
    with TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ, own | {"no_proxy": "*"}, clear=True):
        record = schema_paths(msgspec.json.schema(TurnRecord))
        defined = [*commands(), *settings(), *quoted_names(), *python_names(), *(f"record {path}" for path in record)]
        with ScriptedUpstream(forgetful) as model:
            return sorted({*defined, *served(model), *command_outputs(model.url)})


def commands() -> Iterator[str]:
    root: Any = typer.main.get_command(app)
    for name, command in {"": root, **root.commands}.items():
        start = f"command rotgauge {name}".strip()
        yield start
        for parameter in command.params:
            if parameter.param_type_name == "argument":
                yield f"{start} ARGUMENT"
                yield from [f"{start} ARGUMENT..."] * (parameter.nargs == -1)
                continue
            annotation = parameter.type_descriptor.annotation
            enums = [kind for kind in (annotation, *get_args(annotation)) if isinstance(kind, EnumType)]
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"{start} {flag}" if parameter.is_flag else f"{start} {flag} VALUE"
                yield from (f"{start} {flag} {choice.value}" for kind in enums for choice in kind)


def settings() -> Iterator[str]:
    for path in schema_paths(Settings.model_json_schema()):
        yield f"setting {path}"
        if re.fullmatch(r"[\w.]+", path) and is_read(variable := "ROTGAUGE_" + path.upper().replace(".", "__")):
            yield f"variable {variable}"


def is_read(variable: str) -> bool:
    """Whether the variable changes the settings, or is refused by name for its value."""
    unset = load()
    with patch.dict(os.environ, {variable: "nonsense"}):
        try:
            return load() != unset
        except SettingsError as error:
            return "unknown setting" not in str(error)


def quoted_names() -> Iterator[str]:
    for file in Path(rotgauge.__file__).parent.rglob("*.py"):
        source = file.read_text("utf-8")
        yield from (f"variable {name}" for name in VARIABLE.findall(source))
        yield from (f"header {name}" for name in HEADER.findall(source))


def python_names() -> Iterator[str]:
    for module in (rotgauge, testing):
        for name in module.__all__:
            found, start = getattr(module, name), f"python {module.__name__}.{name}"
            yield from parameters(start, found)
            for member, value in vars(found).items() if isinstance(found, type) else ():
                if not member.startswith("_"):
                    yield from parameters(f"{start}.{member}", value)


def parameters(name: str, value: Any) -> Iterator[str]:
    yield name
    if inspect.isfunction(value) or isinstance(value, type):
        given = [each for each in inspect.signature(value).parameters.values() if each.name != "self"]
        for place, each in enumerate(given, 1):
            is_positional = each.kind is each.POSITIONAL_OR_KEYWORD
            yield f"{name}({each.name}): " + (f"parameter {place}" if is_positional else each.kind.description)
            yield from [f"{name}({each.name}): optional"] * (each.default is not each.empty)


def forgetful(request: Received) -> str:
    """A model that loses its rule in a long context."""
    return "ACK: It is on its way." if request.tokens < 1500 else "It is on its way."


def requests() -> Iterator[dict[str, Any]]:
    """A conversation that keeps its rule, reads a long result, and then breaks the rule."""
    messages: list[dict[str, Any]] = [{"role": "system", "content": SYSTEM}]
    call = {"id": "call_1", "type": "function", "function": {"name": "orders", "arguments": "{}"}}
    for number in range(8):
        messages.append({"role": "user", "content": f"Where is order {7000 + number}?"})
        if number == 4:
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": "call_1", "content": ORDERS})
        yield {"model": "gpt-4o", "messages": list(messages)}
        messages.append({"role": "assistant", "content": ("ACK: " if number < 4 else "") + "It is on its way."})


def served(model: ScriptedUpstream) -> Iterator[str]:
    """The routes with their JSON, the response headers, the metrics and the log."""
    # The holdout's lot is a hash of the conversation's id, so the same ones are held out in every run.
    options = {"remedy": ["trim", "remind", "ledger"], "holdout": 0.5, "usable_budget": 2000, "log_format": "json"}
    given = Settings(port=0, upstream=model.url, data_dir="data", admin_token="token", capture="full", **options)
    with (
        patch("rotgauge.proxy.relay.HEADER_WAIT_SECONDS", 60),  # or a busy machine would leave headers out
        redirect_stderr(io.StringIO()) as log,
        server.running(given) as proxy,
        httpx.Client(base_url=proxy.url, headers={"authorization": "Bearer token"}, timeout=60) as client,
    ):
        for label in "abcd":
            for body in requests():
                headers = {"x-rotgauge-agent": "shop", "x-rotgauge-conversation": label}
                reply = client.post("/v1/chat/completions", json=body, headers=headers)
                yield from (f"response header {name}" for name in reply.headers if name.startswith("x-rotgauge"))
                proxy.drain()
        handle = re.search(rb"rg_[0-9a-f]{32}", b"".join(request.raw for request in model.received))
        ids = {name: reply.headers[f"x-rotgauge-{name}"] for name in ("conversation", "turn")}
        for route in filter(None, map(str.strip, ROUTES.splitlines())):
            method, path = route.format(**ids, handle=handle and handle[0].decode()).split()
            body = {"kind": "newest_image"} if "/rotgauge/" in path else {**next(requests()), "input": "Hi"}
            response = client.request(method, path, json=body if method == "POST" else None)
            yield f"route {route} {response.status_code}"
            if "/api/" in path and "json" in response.headers.get("content-type", ""):
                yield from (f"route {route.partition('?')[0]} {field}" for field in fields(response.json()))
        for family in text_string_to_metric_families(client.get("/metrics").text):
            yield f"metric {family.name} {family.type}"
            # Labels stand together, since one more would break a query that matches series.
            yield from (f"metric {sample.name}{{{','.join(sorted(sample.labels))}}}" for sample in family.samples)
    for event in map(json.loads, log.getvalue().splitlines()):
        yield from (f"log {event['event']} {field}" for field in event)


def command_outputs(upstream: str) -> Iterator[str]:
    def answered(body: dict[str, Any]) -> str:
        return json.dumps(
            {"request": body, "response": httpx.post(f"{upstream}/v1/chat/completions", json=body).json()}
        )

    Path("run.jsonl").write_text("\n".join(map(answered, requests())))
    experiment = f"--upstream {upstream} --samples 5 --data-dir data --yes --format json"
    for line in (
        "check run.jsonl --format jsonl",
        "rules run.jsonl --format json",
        f"probe --model gpt-4o --tokens 0,2000 --positions {experiment}",
        f"explain run.jsonl {experiment}",
    ):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        for document in result.stdout.splitlines() if "jsonl" in line.split() else [result.stdout]:
            yield from (f"output {line.split()[0]} {field}" for field in fields(json.loads(document)))


def fields(value: Any, path: str = "") -> Iterator[str]:
    """The paths in a JSON value, as `.turns[].id`. A turn record counts as one field, since its type is listed."""
    if isinstance(value, list):
        for item in value:
            yield from fields(item, f"{path}[]")
    elif isinstance(value, dict) and {"schema", "findings", "rules_omitted"} <= value.keys():
        yield f"{path or '.'} is a record"
    elif isinstance(value, dict):
        for name, item in value.items():
            yield f"{path}.{name}"
            yield from fields(item, f"{path}.{name}")


def schema_paths(root: dict[str, Any], node: Any = None, path: str = "") -> Iterator[str]:
    """The fields of a JSON Schema, and the values of its enums, as `findings[].code = over-budget`."""
    node = root if node is None else node
    if not isinstance(node, dict):
        return
    if "$ref" in node:
        node = root["$defs"][node["$ref"].rpartition("/")[2]]
    yield from (f"{path} = {value}" for value in node.get("enum", ()))
    for option in node.get("anyOf", ()):
        yield from schema_paths(root, option, path)
    yield from schema_paths(root, node.get("items", False), f"{path}[]")
    yield from schema_paths(root, node.get("additionalProperties", False), f"{path}.*")
    for name, child in node.get("properties", {}).items():
        yield (field := f"{path}.{name}".lstrip("."))
        yield from schema_paths(root, child, field)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=RELEASES / f"{version('rotgauge')}.txt", metavar="FILE")
    target: Path = parser.parse_args().into
    if target.exists():
        sys.exit(f"{target} exists. What a release offered is never rewritten: raise the version, or give --into.")
    target.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
    print(f"Wrote {target}.")


if __name__ == "__main__":
    main()
