"""What is cached for a message or a stretch of history must never change a result."""

import random

import pytest
from msgspec import structs

from rotgauge.model import context
from rotgauge.model.context import Api, Block, Kind, Message, Role
from rotgauge.model.layout import unpack
from rotgauge.scripted.replies import Say, ToolCall
from rotgauge.wire import Reader, cached_history, prefix_cache
from tests.builders import Dialogue, Session, filler, png

SAID = (
    "From now on, answer in under 20 words.",
    "Amounts are in PLN.",
    "What became of order 100003?",
    "Remember the limit of words.",
    "Answer in JSON.",
    "Go on.",
)
RESULTS = ('{"ok": false}', "done", "Warning: truncated output (original token count: 900)", filler(300), filler(700))


def grow(dialogue, rng, step):
    call = ToolCall(rng.choice(["orders", "files"]), {"step": step}, id=f"call_{rng.randrange(step + 1)}")
    match rng.randrange(12):
        case 0 | 1 | 2:
            dialogue.user(f"{rng.choice(SAID)} ({step})")
        case 3:
            dialogue.user(f"Here is slide {step}.", [png(step)])
        case 4:
            dialogue.assistant(Say(calls=(call,))).user("Never mind.")
        case 5:
            dialogue.result(call.id, "late")
        case _:
            dialogue.assistant(Say(calls=(call,)))
            if dialogue.api is Api.MESSAGES:
                dialogue.items[-1]["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "signature": "s"})
            dialogue.result(call.id, rng.choice(RESULTS))
    if len(dialogue.items) > 40 and rng.random() < 0.15:
        at = rng.randrange(len(dialogue.items) - 5)
        del dialogue.items[at : at + rng.choice([1, 2, 9])]


def outcomes(api, seed, cache_bytes=None):
    rng, session = random.Random(seed), Session()
    if cache_bytes is not None:  # the setting would shrink the index of conversations too
        session.engine._reader = Reader(cache_bytes)
    dialogue = Dialogue(api, "End every reply with the line 'SOURCE: <system>'.", tools=["orders"]).user("Begin.")
    for step in range(45):
        record = session.send(dialogue, Say(f"Reply {step}.", id=str(step)))
        layout = structs.replace(unpack(session.report.layout), after=None)
        yield record.turn, record.step, record.tokens, record.findings, record.rules, record.image_ids, layout
        grow(dialogue, rng, step)


@pytest.mark.parametrize("seed", range(3))
def test_a_history_in_stretches_gives_the_records_of_an_uncut_one(monkeypatch, api, seed):
    monkeypatch.setattr(context, "SHORTEST_CUT", 2)
    monkeypatch.setattr(context, "_SHORTEST_STRETCH", 2)
    monkeypatch.setattr(context, "_ENDS", 3)
    cut = list(outcomes(api, seed))
    monkeypatch.setattr(context, "SHORTEST_CUT", 10_000)
    assert cut == list(outcomes(api, seed))


@pytest.mark.parametrize("seed", range(3, 5))
def test_a_warm_a_tiny_and_no_cache_give_the_same_records(monkeypatch, api, seed):
    monkeypatch.setattr(context, "SHORTEST_CUT", 2)
    monkeypatch.setattr(context, "_SHORTEST_STRETCH", 2)
    monkeypatch.setattr(context, "_ENDS", 3)
    monkeypatch.setattr(prefix_cache, "SHORTEST_BODY", 4096)
    warm, tiny, cold = (list(outcomes(api, seed, size)) for size in (None, 100_000, 0))
    assert warm == tiny == cold


def test_only_the_stretch_that_changed_and_the_open_end_are_derived_again():
    messages = [Message(Role.USER, (Block(Kind.TEXT),), number + (number % 16 == 8), 0) for number in range(1, 61)]
    derived = []

    def first(held):
        derived.append(held[0].digest)

    for history in (messages, messages[1:], messages[1:20] + messages[21:]):
        for stretch in context.cut(history):
            stretch.fact(first)
    assert derived == [1, 17, 33, 49, 2, 49, 17, 49]


def test_a_next_turn_builds_no_more_messages_for_a_history_ten_times_as_long(monkeypatch):
    built, build = [], cached_history._Outlined._build
    monkeypatch.setattr(cached_history._Outlined, "_build", lambda self: built.append(len(self)) or build(self))
    counts = []
    for steps in (100, 1000):
        session, dialogue = Session(), Dialogue(Api.CHAT, "Never run `pip`.", tools=["orders"]).user("See order 4711.")
        for step in range(steps + 3):
            reply = Say(calls=(ToolCall("orders", {"step": step}, id=f"call_{step}"),))
            if step >= steps:
                built.clear()
                session.send(dialogue, reply, keep=False)
            dialogue.assistant(reply).result(f"call_{step}", f"{step}: {filler(20)}")
        counts.append(sum(built))
    assert 0 < min(counts) <= max(counts) < 150
