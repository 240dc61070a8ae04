"""An agent that rebuilds one message each turn is one conversation, and two runs of it are two."""

import msgspec
import pytest

from rotgauge.model.context import Api
from rotgauge.model.conversation import Conversation
from tests.builders import Dialogue, Session, finding, png, warnings
from tests.conversations.test_linker import Shelf

LAYOUTS = [
    lambda task, log: f"Task: {task}\nActions so far:\n" + ("\n".join(log) or "(none)") + "\nWhat next?",
    lambda task, log: f"Goal: {task}. Previous actions: {'; '.join(log)}",
    lambda task, log: f"{task}\n\nStep {len(log) + 1} of 20\n\n## Steps taken\n{log}\n\n## Page\nbutton {len(log)}",
    lambda task, log: "<agent_history>\n{}\n</agent_history>\n<user_request>\n{}\n</user_request>\nrow {}".format(
        "\n".join(f"<step_{n}>\n{step}\n</step_{n}>" for n, step in enumerate(log)), task, len(log)
    ),
    lambda task, log: f"Task: {task}\nLast 3 actions:\n" + "\n".join(log[-3:]) + f"\n\nCurrent page: {len(log)}",
    lambda task, log: f"Task: {task}\nHistory:\n" + "\n".join(log) + f"\n\nCurrent URL: /page/{len(log)}",
    lambda task, log: f"Zadanie: {task}\nDotychczasowe kroki:\n" + "\n".join(log),
]
WORDS = ["home", "search", "mugs", "cart", "address", "payment", "review", "receipt"]


def run(layout=LAYOUTS[0], task="buy a red mug", verb="open", keep=lambda shots: shots[-1:], api=Api.CHAT, first=0):
    for n in range(len(WORDS)):
        text = layout(task, [f"{verb} {word}" for word in WORDS[:n]])
        shots = [png(first + k if k else 0) for k in range(n + 1)]  # every run starts on a blank page
        yield Dialogue(api, "You drive a browser.").user(text, keep(shots))


def places(records):
    return [record.turn for record in records], len({record.conversation for record in records})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("keep", [lambda shots: [], lambda shots: shots[-1:], lambda shots: shots[-3:]])
def test_interleaved_runs_stay_whole_and_apart(layout, keep):
    session = Session()
    runs = [run(layout, keep=keep), run(layout, "sell a chair", keep=keep, first=100)]
    runs.append(run(layout, verb="visit", keep=keep, first=200))
    records = [[session.send(request) for request in requests] for requests in zip(*runs, strict=True)]
    assert [[record.turn for record in turn] for turn in records] == [[n] * 3 for n in range(1, 9)]
    # Two runs of one task cannot be told apart before their first step.
    assert [places(own[1:])[1] for own in zip(*records, strict=True)] == [1, 1, 1]
    assert len({record.conversation for record in session.records}) == 3
    assert not any(map(warnings, session.records))


def test_a_rerun_with_the_same_steps_is_another_conversation(api):
    session = Session()
    assert places([session.send(request) for _ in range(2) for request in run(api=api)]) == ([*range(1, 9)] * 2, 2)


def test_it_links_after_a_restart():
    records, shelf = [], Shelf()
    for request in run():
        session = Session(shelf)
        records.append(session.send(request))
        shelf = Shelf(msgspec.json.decode(msgspec.json.encode(session.report.conversation), type=Conversation))
    assert places(records) == ([*range(1, 9)], 1)


@pytest.mark.parametrize(
    "texts",
    [
        ["Task: classify\nLabels: good, bad\nText: fine", "Task: classify\nLabels: good, bad\nText: slow, but cheap"],
        ["Answer from these.\nalpha\ngamma\nQuestion: why?", "Answer from these.\nalpha\nbeta\ngamma\nQuestion: who?"],
        ["Rate the recipe.\nSteps:\nboil\nserve", "Rate the recipe.\nSteps:\nfry\nsalt\nserve"],
    ],
)
def test_one_off_requests_from_one_template_stay_apart(texts):
    session = Session()
    assert [session.send(Dialogue().user(text)).turn for text in texts] == [1, 1]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("keep", "fix"), [(lambda s: s[:5], "images[-5:], not images[:5]"), (lambda s: s[::-1][-5:], "is newest first")]
)
def test_frozen_screenshots_beside_a_growing_log(layout, keep, fix):
    session = Session()
    records = [session.send(request) for request in run(layout, keep=keep)]
    assert not any(map(warnings, records[:5]))
    assert fix in finding(records[6], "newest-image-dropped").fix


@pytest.mark.parametrize(("note", "first"), [("Here is the screen.", [4]), ("Match this design's screenshot.", [])])
def test_a_single_image_that_never_changes(note, first):
    session = Session()
    requests = run(lambda task, log: f"{LAYOUTS[1](task, log)}\n\n# Image\n{note}", keep=lambda shots: shots[:1])
    assert [record.turn for record in map(session.send, requests) if warnings(record)][:1] == first


@pytest.mark.parametrize(
    ("reply", "kept", "turns"),
    [
        ("click({})", slice(3), [5, 6]),
        ("Thought: next.\nAction: Click [{}]", slice(3), [5, 6]),
        ("click({})", slice(-3, None), []),
        ("That would be item {} (I think).", slice(3), []),
    ],
)
def test_frozen_screenshots_in_a_history_of_actions_written_as_text(api, reply, kept, turns):
    session, history = Session(), Dialogue(api, "You drive a browser.")
    pages = ["Home", "Forty items in the shop", "Results appear", "A red mug, 9 EUR", "One thing chosen", "Pay now"]
    for n, page in enumerate(pages):
        session.send(history.copy().user(page, [png(k) for k in range(n + 1)][kept]), reply.format(n))
        history.user(page).assistant(reply.format(n))
    assert [record.turn for record in session.records if "newest-image-dropped" in warnings(record)] == turns
