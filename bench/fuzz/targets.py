"""The fuzz targets: for each parser, its seed inputs, its mutator and the property that must hold."""

import ast
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from rotgauge.model.context import Api
from rotgauge.rules import describe
from rotgauge.scripted import Say, ToolCall, history_items, render
from rotgauge.wire.apis import DIALECTS
from tests.rules.support import verdicts, whole_book
from tests.wire.invariants import check_reply, check_request, check_stream

ROOT = Path(__file__).parents[2]
SAYS = (
    Say("Héllo 😀 there", input_tokens=9, id="1"),
    Say("Look", (ToolCall("search", {"q": "x"}, "call_1"),), cut_off=True, id="2"),
    Say("This model's maximum context length is 8192 tokens. Your messages resulted in 9000 tokens.", status=400),
)
ODD = (
    None,
    True,
    -1,
    0,
    1,
    10**30,
    1.5,
    float("nan"),
    float("inf"),
    "",
    "\ud83d",
    "²",
    "data:image/png;base64,",
    [],
    {},
)
NUMBERS = (
    "0",
    "²",
    "٣",
    "½",
    "1e999",
    "9" * 5000,
    "1,",
    "1.5.2",
    "-1",
    "0-0",
    "İ",
    "ß",
    "\u0301",
    '""',
    "`",
    "(",
    "\\",
)


class Target(NamedTuple):
    """One parser to fuzz."""

    seeds: Callable[[], Iterator[bytes]]
    mutate: Callable[[bytes, Random], bytes]
    check: Callable[[bytes], None]


@cache
def strings(folder: str, pattern: str) -> list[str]:
    """The string constants in a folder's source: the field names that a parser knows, or the sentences in tests."""
    nodes = (node for path in (ROOT / folder).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    found = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return sorted(text for text in found if re.fullmatch(pattern, text))


def changed(value: Any, chance: Random) -> Any:
    words = strings("app/rotgauge/wire", r"[a-z_.]{2,45}")
    if isinstance(value, dict) and chance.random() < 0.9:
        key = chance.choice(list(value) if value and chance.random() < 0.75 else words)
        return {**value, key: changed(value.get(key), chance)}
    if isinstance(value, list) and value and chance.random() < 0.9:
        at = chance.randrange(len(value))
        return [*value[:at], changed(value[at], chance), *value[at + chance.randrange(2) :]]
    odd, word = chance.choice(ODD), chance.choice(words)
    return chance.choice([odd, odd, word, word, [value], {word: value}, {"type": word}, [{"type": word, word: odd}]])


def mutate_json(data: bytes, chance: Random) -> bytes:
    """Changes one value in a document, or in one event of a stream."""
    lines = data.split(b"\n")
    at = chance.choice([at for at, line in enumerate(lines) if b"{" in line] or [0])
    prefix, brace, rest = lines[at].partition(b"{")
    try:
        lines[at] = prefix + json.dumps(changed(json.loads(brace + rest), chance)).encode()
    except (ValueError, RecursionError):
        return b""
    return b"\n".join(lines)


def requests() -> Iterator[bytes]:
    image = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    parts = [
        {"type": "text", "text": "Hi"},
        {"type": "image_url", "image_url": {"url": image}},
        {"type": "image", "source": {"type": "base64", "data": image.partition(",")[2]}},
        {"type": "tool_result", "tool_use_id": "call_1", "content": [{"type": "text", "text": "ok"}]},
    ]
    tools = [{"type": "function", "name": "search", "function": {"name": "search", "parameters": {"type": "object"}}}]
    for api in Api:
        items = [*history_items(api, SAYS[1]), {"role": "user", "content": parts}, {"role": "tool", "content": "ok"}]
        name = DIALECTS[api].LIST
        yield json.dumps({"model": "m", "system": "Be brief.", "tools": tools, name: items}).encode()


def replies() -> Iterator[bytes]:
    return (b"".join(render(api, say, stream)) for api in Api for say in SAYS for stream in (False, True))


def sentences() -> list[str]:
    return strings("tests/rules", r"(?s)(?=.* ).{12,200}")


def mutate_words(data: bytes, chance: Random) -> bytes:
    words, others = data.split(b" "), chance.choice(sentences()).encode(errors="replace").split(b" ")
    at, start = chance.randrange(len(words)), chance.randrange(len(others))
    pieces = ([], others[start:], [others[start]], [chance.choice(NUMBERS).encode()], [words[at] + b"\n"])
    words[at : at + chance.randrange(2)] = chance.choice(pieces)
    return b" ".join(words)


def any_request(data: bytes) -> None:
    for api in Api:
        check_request(api, data)


def any_reply(data: bytes) -> None:
    for api in Api:
        check_reply(api, 200, data)
    check_reply(Api.CHAT, 400, data)


def any_rules(data: bytes) -> None:
    text = data.decode(errors="replace")
    for rule in whole_book(text, tools=True).rules:
        describe(rule.kind, rule.constraint).encode()
    verdicts(text, text, tools=True)


TARGETS = {
    "request": Target(requests, mutate_json, any_request),
    "reply": Target(replies, mutate_json, any_reply),
    "stream": Target(replies, lambda data, chance: b"", lambda data: check_stream(data[-400:], 2 + len(data) % 97)),
    "rules": Target(lambda: (text.encode(errors="replace") for text in sentences()[::3]), mutate_words, any_rules),
}
