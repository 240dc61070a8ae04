"""Reads a folder of public recordings, and replays its runs as the requests that made them."""

import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api


@dataclass(frozen=True)
class Figure:
    """One measurement, and whether it meets its target. A figure with no target is only reported."""

    name: str
    value: str
    target: str = ""
    met: bool = True


def at_least(name: str, value: float, floor: float, form: str = ".2f") -> Figure:
    return Figure(name, format(value, form), f"at least {floor:{form}}", value >= floor)


def at_most(name: str, value: float, ceiling: float, form: str = ".2f") -> Figure:
    return Figure(name, format(value, form), f"at most {ceiling:{form}}", value <= ceiling)


def _text(path: Path) -> str:
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()


class Corpus:
    """The folder of public recordings and labelled sets."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def lines(self, name: str) -> list[dict]:
        """The records of `exchanges`, `conflicts`, `adherence` or `prompts`."""
        (path,) = self.folder.glob(f"{name}.jsonl*")
        return [json.loads(line) for line in _text(path).split("\n") if line]

    @cached_property
    def runs(self) -> list[dict]:
        return [json.loads(_text(path)) for path in sorted((self.folder / "runs").glob("*.json*"))]


def api_of(record: dict) -> Api:
    return Api.MESSAGES if record["protocol"] == "anthropic" else Api(record["protocol"])


def request_of(run: dict, messages: list[dict], **fields: object) -> Call:
    body = {"model": run["model"], "messages": messages} | ({"tools": run["tools"]} if run.get("tools") else {})
    return Call(api=api_of(run), body=json.dumps(body).encode(), **fields)


def answer_of(run: dict, message: dict) -> RawResponse:
    """Builds a response for an assistant message. It states no usage, since some logs lack the system prompt."""
    if api_of(run) is Api.CHAT:
        body = {
            "choices": [{"message": message, "finish_reason": "tool_calls" if message.get("tool_calls") else "stop"}]
        }
    else:
        calls = not isinstance(message["content"], str) and any(b["type"] == "tool_use" for b in message["content"])
        body = {"type": "message", **message, "stop_reason": "tool_use" if calls else "end_turn"}
    return RawResponse(status=200, body=json.dumps(body).encode())


def replay(run: dict, **fields: object) -> Iterator[tuple[Call, RawResponse]]:
    """Replays a recorded run, with one turn for each assistant message."""
    messages = run["messages"]
    for index, message in enumerate(messages):
        if message["role"] == "assistant" and index:
            yield request_of(run, messages[:index], **fields), answer_of(run, message)
