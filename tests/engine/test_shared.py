"""Two engines on one database, with the order of their steps chosen by the test."""

from contextlib import ExitStack
from itertools import cycle

import pytest

from rotgauge.conversations import MissingTurnError
from rotgauge.engine import Engine
from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.model.ports import Gap
from rotgauge.scripted.replies import Say, render
from rotgauge.settings import Settings
from rotgauge.store import Store, sharing
from tests.builders import Dialogue, Session, filler, found, png
from tests.checks.image_agents import Agent, newest, oldest


class Replicas(Session):
    """Sends each turn to the next engine."""

    def __init__(self, engines, store):
        self.engines, self.store, self.records = engines, store, []
        self._next = cycle(engines)

    def send(self, *arguments, **fields):
        self.engine = next(self._next)
        return super().send(*arguments, **fields)


@pytest.fixture(params=["postgres", "sqlite"])
def replicas(request, tmp_path):
    on_postgres = request.param == "postgres"
    place = {"store": request.getfixturevalue("postgres_url")} if on_postgres else {"data_dir": tmp_path, "workers": 2}
    with ExitStack() as parts:

        def start(**chosen):
            settings = Settings(**place, **chosen)
            stores = [parts.enter_context(Store(settings)) for _ in range(2)]
            return Replicas([Engine(settings, store, shared=store.shared) for store in stores], stores[0])

        yield start


def told(records):
    return [(r.turn, r.partial, r.step, r.tokens, r.findings, r.rules, r.truncations) for r in records]


def opened(engine, dialogue, gap=Gap.DOUBT, **fields):
    return engine.begin(engine.read(dialogue.call(**fields)), gap)


def closed(engine, inspection, text="OK"):
    return engine.finish(inspection, RawResponse(status=200, body=b"".join(render(Api.CHAT, Say(text))))).record


def slides(count):
    """An agent's requests, which keep its two oldest images."""
    dialogue = Dialogue(system="You help with slides.")
    for number in range(1, count + 1):
        dialogue.user(f"Here is slide {number} of the deck for the board.", [png(number)] if number <= 2 else [])
        yield dialogue.copy(), {"x-rotgauge-images-total": str(number)}, f"Slide {number} looks well made to me."
        dialogue.assistant(f"Slide {number} looks well made to me.")


def test_only_postgres_and_several_workers_share():
    chosen = [{}, {"workers": 1}, {"workers": 2}, {"store": "postgresql://127.0.0.1/x"}]
    assert [sharing.is_shared(Settings(**one)) for one in chosen] == [False, False, True, True]


@pytest.mark.parametrize(("layout", "keep"), [("own", oldest), ("list", newest), ("alone", oldest)])
def test_image_agents_get_the_same_findings(replicas, layout, keep):
    one, two = (Agent(Api.CHAT, keep(3), layout, header=True) for _ in range(2))
    two.session = replicas()
    for agent in (one, two):
        for turn in range(7):
            agent.say(f"Here is picture {turn}.", turn)
    assert one.lost == ([4, 5, 6, 7] if keep is oldest else [])
    assert told(two.session.records) == told(one.session.records)


def test_a_reply_that_is_being_filed_is_waited_for(replicas):
    first, second = replicas(usable_budget=100).engines
    dialogue = Dialogue().user(filler(500))
    pending = opened(first, dialogue)
    with pytest.raises(MissingTurnError):
        opened(second, dialogue.assistant("OK").user("Go on."), Gap.WAIT)
    earlier = closed(first, pending)
    record = closed(second, opened(second, dialogue, Gap.WAIT))
    assert (record.conversation, record.turn, record.partial) == (earlier.conversation, 2, False)
    assert {(finding.new, finding.since) for finding in record.findings} == {(False, 1)}


@pytest.mark.parametrize(("arrived", "is_its_summary"), [(1, False), (3, True), (4, True)])
def test_a_turn_that_waited_holds_no_summary_that_was_written_meanwhile(replicas, arrived, is_its_summary):
    first, second = replicas().engines
    summary = "The user has moved the invoices of March to the new ledger, and the refunds of April are still open."

    def send(engine, dialogue, millisecond, text, ending="5"):
        return closed(engine, opened(engine, dialogue, Gap.ACCEPT, id=f"t_{millisecond:011x}{ending * 10}"), text)

    dialogue = Dialogue(system="You keep the books.").user("Move the invoices of March to the new ledger, please.")
    send(first, dialogue, 2, "I have moved them.")
    summarised = send(first, dialogue.assistant("I have moved them.").user("Summarise the conversation."), 3, summary)
    other = Dialogue(system="You keep the books.").user(f"Here is a summary so far: <summary>{summary}</summary>")
    assert (send(second, other, arrived, "OK", ending="0").conversation == summarised.conversation) is is_its_summary


def test_a_run_whose_turns_are_all_unwritten_is_not_taken_for_another_with_the_same_observations(replicas):
    first, second = replicas().engines

    def run(name, turns):
        dialogue = Dialogue(system="You operate a browser.").user(f"Find the opening hours of the {name}.")
        for number in range(1, turns + 1):
            text = f"I will open link {number} on the page of the {name}."
            yield dialogue.user(f"Observation {number}: here is the screenshot of the page.").copy(), text
            dialogue.assistant(text)

    for dialogue, text in run("museum", 3):
        closed(first, opened(first, dialogue), text)
    *earlier, (latest, _) = run("library", 4)
    with pytest.raises(MissingTurnError):
        opened(first, latest, Gap.WAIT)
    records = [closed(second, opened(second, dialogue), text) for dialogue, text in earlier]
    record = closed(first, opened(first, latest, Gap.WAIT))
    assert (record.conversation, record.turn, record.truncations) == (records[0].conversation, 4, ())


def test_a_summary_whose_reply_is_not_filed_yet_is_waited_for_as_a_reply(replicas):
    first, second = replicas().engines
    summary = "The user has moved the invoices of March to the new ledger, and the refunds of April are still open."
    dialogue = Dialogue(system="You keep the books.").user("Move the invoices of March to the new ledger, please.")
    closed(first, opened(first, dialogue), "I have moved them.")
    pending = opened(first, dialogue.assistant("I have moved them.").user("Summarise the conversation."))
    compacted = Dialogue(system="You keep the books.").user(f"Summary of the conversation so far: {summary}")
    with pytest.raises(MissingTurnError) as missing:
        opened(second, compacted, Gap.WAIT)
    assert missing.value.is_reply
    earlier = closed(first, pending, summary)
    assert closed(second, opened(second, compacted, Gap.WAIT)).conversation == earlier.conversation


def test_a_turn_after_one_that_is_missing_is_partial_and_the_late_one_undoes_nothing(replicas):
    first, second = replicas().engines
    turns = [
        (dialogue.call(headers=headers, id=f"t_{n}"), text) for n, (dialogue, headers, text) in enumerate(slides(5))
    ]

    def send(engine, number):
        call, text = turns[number - 1]
        return closed(engine, engine.begin(engine.read(call)), text)

    records = [send(first, 1), send(second, 2), send(second, 4), send(first, 3), send(first, 5)]
    assert len({record.conversation for record in records}) == 1
    assert [record.turn for record in records] == [1, 2, 4, 3, 5]
    assert [record.partial for record in records] == [False, False, True, True, False]
    assert [record.unlinked for record in records] == [False, False, True, True, False]
    assert [len(record.truncations) for record in records] == [0, 0, 1, 0, 1]


def test_a_lagging_conversation_is_waited_for_though_another_has_the_same_replies(replicas):
    first, second = replicas().engines
    replies = [f"Slide {number} looks well made to me, and needs no change." for number in range(3)]

    def turn(engine, deck, number):
        dialogue = Dialogue()
        for slide in range(number):
            dialogue.user(f"Slide {slide} of {deck}.").assistant(replies[slide])
        return closed(engine, opened(engine, dialogue.user(f"Slide {number} of {deck}."), Gap.WAIT), replies[number])

    own, *_ = turn(first, "mine", 0), turn(first, "theirs", 0), turn(first, "theirs", 1)
    with pytest.raises(MissingTurnError):
        turn(second, "mine", 2)
    turn(first, "mine", 1)
    record = turn(second, "mine", 2)
    assert (record.conversation, record.turn, record.partial) == (own.conversation, 3, False)


def test_a_gap_that_no_process_can_fill_is_linked_as_in_one_process(replicas):
    engines, dialogue, records = cycle(replicas().engines), Dialogue(), []
    for turn, engine in zip(range(4), engines, strict=False):
        dialogue.user(f"Look up order {turn}.").tool("lookup", "shipped")  # a reply that the client wrote
        records.append(closed(engine, opened(engine, dialogue, Gap.ACCEPT)))
        dialogue.assistant("OK")
    assert [(r.turn, r.partial, r.unlinked) for r in records] == [(turn, False, False) for turn in (1, 2, 3, 4)]


def test_few_shot_examples_are_waited_for_only_once(replicas):
    engine = replicas().engines[0]
    one, other = (Dialogue().user("Rate: fine film.").assistant("Positive").user(f"Rate: film {n}.") for n in range(2))
    with pytest.raises(MissingTurnError):
        opened(engine, one, Gap.WAIT)
    assert opened(engine, one, Gap.ACCEPT).conversation != opened(engine, other, Gap.WAIT).conversation


@pytest.mark.parametrize("seen", [0, 1], ids=["no turn", "the first turn"])
def test_an_agent_that_sends_only_its_images_is_waited_for(replicas, seen):
    first, second = replicas().engines
    turns = [Dialogue().user("What is on the last slide?", [png(n) for n in range(count)]) for count in (1, 2, 3)]
    for dialogue in turns[:seen]:
        closed(first, opened(first, dialogue, Gap.WAIT))
    with pytest.raises(MissingTurnError):
        opened(second, turns[2], Gap.WAIT)
    for dialogue in turns[seen:2]:
        closed(first, opened(first, dialogue, Gap.WAIT))
    assert closed(second, opened(second, turns[2], Gap.WAIT)).turn == 3


def test_two_samples_that_end_together_count_their_loss_once(replicas, monkeypatch):
    shared = replicas()
    first, second = shared.engines
    for dialogue, headers, text in slides(2):
        shared.send(dialogue, text, headers=headers)
    *_, (dialogue, headers, _) = slides(3)
    one, other = opened(first, dialogue, headers=headers), opened(second, dialogue, headers=headers)
    swap, records = shared.store.shared.swap, []

    def overtaken(*arguments):
        records[:] = records or [closed(second, other)]
        return swap(*arguments)

    monkeypatch.setattr(shared.store.shared, "swap", overtaken)
    record = closed(first, one)
    assert "newest-image-dropped" in found(record).keys() & found(records[0])
    assert (len(records[0].truncations), len(record.truncations)) == (1, 0)


def test_history_that_the_provider_holds_is_linked_but_partial(replicas):
    shared = replicas()
    for turn in range(4):
        dialogue = Dialogue(Api.RESPONSES, conversation="conv_1").user(f"Step {turn}.")
        shared.send(dialogue, Say("OK", input_tokens=10 + 20 * turn))
    assert [(record.turn, record.partial) for record in shared.records] == [(1, 0), (2, 1), (3, 1), (4, 1)]


@pytest.mark.parametrize(("capture", "kept"), [("metrics", False), ("evidence", True)])
def test_the_shared_state_holds_text_only_if_the_capture_level_does(replicas, capture, kept):
    shared = replicas(capture=capture)
    inspection = opened(shared.engines[0], Dialogue().user("Never use emoji. Plan the zanzibar launch."))
    assert ("emoji" in repr(shared.store.load(inspection.conversation))) is kept
    closed(shared.engines[0], inspection)
    assert ("emoji" in repr(shared.store.load(inspection.conversation))) is kept


def test_a_conversation_deleted_on_one_replica_does_not_come_back_from_another(replicas):
    shared, dialogue = replicas(), Dialogue()
    shared.store.save(shared.send(dialogue.user("Plan the launch.")) and shared.report)
    inspection = opened(shared.engines[1], dialogue.user("Go on."))
    assert shared.store.delete(inspection.conversation)
    closed(shared.engines[1], inspection)
    assert shared.store.shared.load(inspection.conversation) is None
    assert shared.send(dialogue.assistant("OK").user("And then?")).conversation != inspection.conversation
