"""Kinds of backend, and a provider that holds each request to the rules of its kind."""

import json
from dataclasses import dataclass, replace

from rotgauge.model.context import Api
from rotgauge.scripted import Say, render
from tests.strict import refusals
from tests.strict.caches import CHARACTERS_A_TOKEN, Intervals, LastMessage, Markers, Prefix, rendered
from tests.strict.prompt import Refusal, blocks_of
from tests.strict.refusals import Signer, Template, check_api


@dataclass(frozen=True)
class Backend:
    api: Api
    model: str
    cache: type
    template: Template = refusals.ANY_ROLE
    marker: str | None = None
    """How its client asks for caching: `explicit` or `top-level`."""
    binds: bool = False
    """Its thinking is signed over the whole prefix."""

    @property
    def name(self):
        return "_".join(filter(None, (self.api.value, self.model, self.marker))).replace("/", "-")

    @property
    def thinks(self):
        return "claude" in self.model


BACKENDS = (
    Backend(Api.CHAT, "gpt-5.5", Intervals),
    Backend(Api.CHAT, "gpt-5.6", LastMessage),
    Backend(Api.CHAT, "o1-mini", Intervals, refusals.NO_LATE_INSTRUCTIONS),
    Backend(Api.CHAT, "qwen3.8-27b", Prefix, refusals.QWEN_3_8),
    Backend(Api.CHAT, "qwen3-32b", Prefix, refusals.QWEN_3),
    Backend(Api.CHAT, "gemma-4-31b", Prefix, refusals.GEMMA_4),
    Backend(Api.CHAT, "gemma-3-27b", Prefix, refusals.GEMMA_3),
    Backend(Api.CHAT, "mistral-nemo", Prefix, refusals.MISTRAL),
    Backend(Api.CHAT, "anthropic/claude-opus-5.5", Prefix, binds=True),
    Backend(Api.RESPONSES, "gpt-5.5", Intervals, refusals.CHATGPT),
    Backend(Api.RESPONSES, "gpt-5.6", LastMessage, refusals.CHATGPT),
    Backend(Api.RESPONSES, "qwen3.8-27b", Prefix, refusals.QWEN_3_8),
    Backend(Api.MESSAGES, "claude-sonnet-4-5", Markers, refusals.NO_LATE_INSTRUCTIONS, "explicit"),
    Backend(Api.MESSAGES, "claude-sonnet-5", Markers, refusals.NO_LATE_INSTRUCTIONS, "top-level"),
    Backend(Api.MESSAGES, "claude-opus-4-8", Markers, marker="explicit"),
    Backend(Api.MESSAGES, "claude-opus-5", Markers, marker="top-level"),
    Backend(Api.MESSAGES, "claude-opus-5-5", Markers, marker="explicit", binds=True),
    Backend(Api.MESSAGES, "qwen3.8-27b", Prefix, refusals.QWEN_3_8),
)


def backend(name):
    (found,) = [each for each in BACKENDS if each.name == name]
    return found


class Provider:
    """One account, with a cache of its own."""

    def __init__(self, kind):
        self.kind = kind
        self.cache = kind.cache()
        self.signer = Signer(kind.binds)
        self.sent = self.cached = self.replies = 0

    @property
    def cached_share(self):
        return self.cached / self.sent

    def check(self, body):
        """The request's blocks, unless it is refused."""
        blocks = blocks_of(self.kind.api, body)
        check_api(self.kind.api, body, blocks)
        self.kind.template.check(blocks)
        if self.kind.thinks:
            self.signer.check(blocks)
        return blocks

    def answer(self, body, say):
        """The status and body of the response."""
        try:
            blocks = self.check(body)
        except Refusal as refusal:
            return 400, json.loads(render(self.kind.api, Say(str(refusal), status=400))[0])
        size = sum(map(len, rendered(blocks)))
        self.sent += size
        self.cached += self.cache.read(blocks, body)
        reply = json.loads(render(self.kind.api, replace(say, input_tokens=size // CHARACTERS_A_TOKEN))[0])
        if self.kind.thinks and self.kind.api is Api.CHAT:
            reply["choices"][0]["message"]["thinking_blocks"] = [self.think(blocks)]
        elif self.kind.thinks:
            reply["content"].insert(0, self.think(blocks))
        return 200, reply

    def think(self, blocks):
        self.replies += 1
        thinking = {"type": "thinking", "thinking": f"Thought {self.replies}."}
        *_, block = blocks_of(Api.MESSAGES, {"messages": [{"role": "assistant", "content": [thinking]}]})
        return thinking | {"signature": self.signer.sign(blocks, block)}
