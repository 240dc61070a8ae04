"""Growing conversations, cut from the text of recorded runs. The same seed gives the same bytes."""

import base64
import itertools
import json
import random
from collections.abc import Iterator

from bench.corpus import Corpus

MODEL = "gpt-4.1"
STREAM_CHUNKS = 500
CODER = "coder"
"""As a request's `user`, it makes the upstream answer with a recorded tool call."""
BYTES_PER_TOKEN = 3.9
"""Only sizes the requests. The rows print the count that the proxy made."""
_PARAMETERS = {"type": "object", "properties": {"step": {"type": "integer"}}, "required": ["step"]}
_TOOLS = [{"type": "function", "function": {"name": "run", "description": "Runs a step.", "parameters": _PARAMETERS}}]


class Texts:
    """What users, models and tools wrote in the corpus, and its screenshots."""

    def __init__(self, corpus: Corpus) -> None:
        self._pieces: dict[str, list[str]] = {"user": [], "assistant": [], "tool": [], "system": []}
        self.images: list[str] = []
        for run in corpus.runs:
            for message in run["messages"]:
                self._collect(message["role"], message.get("content"))
        self._texts = {role: "\n".join(dict.fromkeys(pieces)) for role, pieces in self._pieces.items()}
        self.prompts = [record["text"] for record in corpus.lines("prompts")]
        self.rule_files = [record["text"] for record in corpus.lines("rulefiles")]
        self._steps = [step for run in corpus.runs if run["id"].startswith("claude-code") for step in _steps(run)]
        self.coding_tools = [
            {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
            for name in sorted({call["name"] for call, _ in self._steps})
        ]

    def _collect(self, role: str, content: str | list[dict] | None) -> None:
        if isinstance(content, str):
            self._pieces.setdefault(role, []).append(content)
            return
        for block in content or ():
            if block["type"] == "text":
                self._collect(role, block["text"])
            elif block["type"] == "tool_result":
                self._collect("tool", block.get("content"))
            elif block["type"] == "image_url" and block["image_url"]["url"].startswith("data:"):
                self.images.append(block["image_url"]["url"])

    def cut(self, role: str, size: int, seed: int) -> str:
        text = self._texts[role]
        start = random.Random(seed).randrange(max(1, len(text) - size))
        return text[start : start + size]

    def image(self, seed: int) -> str:
        """A real screenshot, with bytes after its end so that no two are equal."""
        prefix, _, data = self.images[seed % len(self.images)].partition(",")
        return f"{prefix},{base64.b64encode(base64.b64decode(data) + seed.to_bytes(8)).decode()}"

    def reply(self, seed: int, tools: bool = False, stream: bool = False) -> dict:
        """The upstream's answer to a request with this `seed`, which the client then puts in its history."""
        message = {"role": "assistant", "content": self.cut("assistant", STREAM_CHUNKS * 4 if stream else 240, seed)}
        if tools:
            function = {"name": "run", "arguments": f'{{"step": {seed}}}'}
            message["tool_calls"] = [{"id": f"call_{seed}", "type": "function", "function": function}]
        return message

    def coding_step(self, seed: int) -> tuple[dict, dict]:
        """A recorded tool call and its result. The words before the call and a last line make each pair new."""
        call, output = random.Random(seed).choice(self._steps)
        function = {"name": call["name"], "arguments": json.dumps(call["input"])}
        calls = [{"id": f"call_{seed}", "type": "function", "function": function}]
        result = {"role": "tool", "tool_call_id": f"call_{seed}", "content": f"{output}\n[step {seed}]"}
        return self.reply(seed) | {"tool_calls": calls}, result


def _steps(run: dict) -> Iterator[tuple[dict, str]]:
    blocks = [
        block for message in run["messages"] if not isinstance(message["content"], str) for block in message["content"]
    ]
    calls = {block["id"]: block for block in blocks if block["type"] == "tool_use"}
    for block in blocks:
        if block["type"] == "tool_result" and block["tool_use_id"] in calls and isinstance(block.get("content"), str):
            yield calls[block["tool_use_id"]], block["content"]


class Traffic:
    """Chat Completions bodies. Every message is a new cut, so only a resent history can hit a cache."""

    def __init__(self, texts: Texts, seed: int = 1) -> None:
        self.texts = texts
        self._seeds = itertools.count(seed)

    def chats(self, count: int, *, turns: int = 5, width: int = 4, stream: bool = False) -> Iterator[bytes]:
        """`count` small requests, from `width` conversations that take turns."""
        groups = (zip(*(self._chat(turns, stream) for _ in range(width)), strict=True) for _ in range(count))
        return itertools.islice((body for group in groups for bodies in group for body in bodies), count)

    def _chat(self, turns: int, stream: bool) -> Iterator[bytes]:
        # An agent keeps its instructions from one conversation to the next.
        messages = [encode({"role": "system", "content": self._prompt()[:400]})]
        for _ in range(turns):
            messages.append(encode({"role": "user", "content": self._cut("user", 120)}))
            seed = next(self._seeds)
            yield body_of(messages, seed, **({"stream": True} if stream else {}))
            messages.append(encode(self.texts.reply(seed, stream=stream)))

    def agent(self, turns: int, *, tokens: int = 100_000, length: int = 200, images: int = 0) -> list[bytes]:
        """A tool loop that arrives with `length` messages and about that many tokens, and grows by 2 KB a turn."""
        messages = [
            encode({"role": "system", "content": self._prompt()[:6000]}),
            encode({"role": "user", "content": self._cut("user", 600)}),
        ]
        for _ in range(images):
            picture = {"type": "image_url", "image_url": {"url": self.texts.image(next(self._seeds))}}
            words = {"type": "text", "text": self._cut("user", 120)}
            messages.append(encode({"role": "user", "content": [words, picture]}))
            messages.append(encode(self.texts.reply(next(self._seeds))))
        steps = length // 2
        for _ in range(steps):
            messages += self._step(next(self._seeds), max(100, int(tokens * BYTES_PER_TOKEN / steps) - 450))
        bodies = []
        for _ in range(turns):
            seed = next(self._seeds)
            bodies.append(body_of(messages, seed, tools=_TOOLS))
            messages += self._step(seed, 1600)
        return bodies

    def _step(self, seed: int, size: int) -> list[bytes]:
        result = {"role": "tool", "tool_call_id": f"call_{seed}", "content": self._cut("tool", size)}
        return [encode(self.texts.reply(seed, tools=True)), encode(result)]

    def _prompt(self) -> str:
        prompts = self.texts.prompts
        return prompts[random.Random(next(self._seeds)).randrange(8) * len(prompts) // 8]

    def _cut(self, role: str, size: int) -> str:
        return self.texts.cut(role, size, next(self._seeds))


def encode(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def body_of(messages: list[bytes], seed: int, **fields: object) -> bytes:
    return b'{"messages":[%b],%b' % (b",".join(messages), encode({"model": MODEL, "seed": seed, **fields})[1:])
