"""Generates conversations that are valid for a backend, in the many forms that clients send."""

import json
from dataclasses import dataclass

from hypothesis import strategies as st

from rotgauge.model.context import Api
from rotgauge.scripted import Say, ToolCall
from tests.builders import filler, png
from tests.strict.agent import FAILURE, SUMMARY, SYSTEM, USER_RULE, Client
from tests.strict.prompt import items_of
from tests.strict.provider import BACKENDS, Provider

LOG = "\n".join(f'{n:04} {"ERROR disk full" if n % 97 == 50 else "zażółć 🙂"} C:\\tmp\\"{n}"' for n in range(400))
OUTPUTS = ("ok", "", FAILURE, filler(2400), LOG, f"{LOG}\n{FAILURE}", json.dumps({"error": "no access", "log": LOG}))
QUESTIONS = ("What now?", "Co dalej? \u2028🙂", 'Find "order" 100003\\', f"Which is order 100007?\n\n{filler(2400)}")
LAYOUTS = (
    {"separators": (",", ":"), "ensure_ascii": False},
    {"indent": "\t", "sort_keys": True},
    {"separators": (" , ", " : ")},
)

_pictures = st.lists(st.integers(0, 50).map(png), max_size=3)
_outputs = st.tuples(st.sampled_from(OUTPUTS), _pictures, st.booleans())
_rounds = st.tuples(
    st.sampled_from(QUESTIONS),
    _pictures,
    st.booleans(),
    st.lists(st.lists(_outputs, min_size=1, max_size=3), max_size=2),
)
"""A question, its pictures, whether it comes as parts, and the results of each reply's calls."""


@dataclass(frozen=True)
class Request:
    opening: bytes
    """The conversation's first request, which held a rule of the user's that `body` has lost."""
    body: bytes
    provider: Provider


@st.composite
def requests(draw, kinds=BACKENDS):
    kind = draw(st.sampled_from(kinds))
    provider, client = Provider(kind), Client(kind, draw(st.sampled_from((SYSTEM, SYSTEM, "Odpowiadaj po polsku."))))
    dialogue = client.dialogue
    dialogue.extra = {"x_vendor": {"big": 10**30, "none": None}}
    dialogue.user(f"Hello. {USER_RULE}").assistant("Fine.").user("Read this.").tool("orders", filler(1500))
    opening = json.dumps(client.body()).encode()
    dialogue.items[:] = [{"role": "user", "content": SUMMARY}]

    def reply(say):
        status, body = provider.answer(client.body(), say)
        assert status == 200, body
        if kind.api is Api.RESPONSES and kind.model.startswith("gpt"):
            body["output"].insert(0, {"type": "reasoning", "id": f"rs_{say.id}", "encrypted_content": "gAAA/+=="})
        client.keep(body)

    for text, pictures, as_parts, steps in draw(st.lists(_rounds, min_size=1, max_size=3)):
        reply(Say("{}", id=f"r{len(dialogue.items)}"))
        dialogue.user(text, pictures)
        if as_parts and not pictures:
            part = {"type": "input_text" if kind.api is Api.RESPONSES else "text", "text": text}
            dialogue.items[-1]["content"] = [part]
        for outputs in steps:
            at = len(dialogue.items)
            calls = tuple(ToolCall("orders", {"query": n}, f"call_{at}_{n}") for n in range(len(outputs)))
            reply(Say(calls=calls, id=f"r{at}"))
            client.results(
                [
                    (call.id, output, () if kind.api is Api.CHAT else shown, failed)
                    for call, (output, shown, failed) in zip(calls, outputs, strict=True)
                ]
            )
    if draw(st.integers(0, 7)) == 7 and kind.marker is None:
        dialogue.assistant("{")  # a prefill
    return Request(opening, json.dumps(client.body(), **draw(st.sampled_from(LAYOUTS))).encode(), provider)


def raw_items(api, body):
    """The exact text of each item of the message list."""
    text, scan = body.decode(), json.JSONDecoder().raw_decode
    key = '"input"' if api is Api.RESPONSES else '"messages"'
    at, found = text.index("[", text.index(key)), []
    for _ in items_of(api, json.loads(text)):
        start = text.index("{", at)
        at = scan(text, start)[1]
        found.append(text[start:at])
    return found
