import json
import threading

import pytest

from rotgauge.engine import Engine
from rotgauge.judge.claims import claims_in
from rotgauge.judge.remote import FAILURES_BEFORE_PAUSE, HOUR, RETRY_SECONDS, RemoteJudge
from rotgauge.model.ports import InstructionText
from rotgauge.model.rules import Layer
from rotgauge.scripted import Say, ScriptedUpstream
from rotgauge.settings import Settings
from tests.builders import Dialogue
from tests.proxy.harness import PATIENCE, refusing_url

FIRST, SECOND = "Refunds are **final** once issued.", "Customers can undo a refund."
PASSAGES = [InstructionText(Layer.SYSTEM, f"You work at a shop. {FIRST}\n{SECOND}")]


def pair(first=FIRST, second=SECOND):
    return json.dumps({"conflicts": [{"first": first, "second": second}]})


class Court:
    def __init__(self, url, **settings):
        self.now, self.faults = 0, []
        self.settings = Settings(judge_url=url, judge_model="judge", **settings)
        self.judge = RemoteJudge(self.settings, lambda *fault: self.faults.append(fault), True, lambda: self.now)

    def ask(self, key=0):
        return self.judge.claims(key, lambda: PASSAGES)

    def findings(self, dialogue, **call):
        return Engine(self.settings, judge=self.judge).inspect(dialogue.call(**call)).record.findings


@pytest.mark.parametrize(
    "answer",
    [
        pair(),
        pair(SECOND, FIRST),
        f"Sure [1]! {{Here}}:\n```json\n{pair()}\n```\nAnything else?",
        f'<think>{{"conflicts": []}}</think>{pair()}',
        pair('"refunds are final  once issued"'),
        pair()[:-2],
        json.dumps([{"a": FIRST, "b": SECOND, "why": "They differ."}]),
        json.dumps({"conflicts": [{"quotes": [FIRST, SECOND]}, [FIRST, SECOND]]}),
    ],
)
def test_an_untidy_answer_is_read_and_the_prompt_s_own_words_are_quoted(answer):
    assert [(a.text, b.text) for a, b in claims_in(answer, PASSAGES)] == [(FIRST, SECOND)]


@pytest.mark.parametrize("second", ["Customers cannot undo a refund.", "", "shop", FIRST, "once issued", None])
def test_a_conflict_needs_two_real_and_separate_quotes(second):
    assert claims_in(pair(second=second), PASSAGES) == ()


def test_it_is_asked_once_for_each_set_of_instructions(api):
    with ScriptedUpstream(lambda _: pair()) as model:
        court = Court(model.url)
        for question in ("What is the time?", "Where is order 7?"):
            (found,) = court.findings(Dialogue(api, PASSAGES[0].text).user(question))
            assert [evidence.quote for evidence in found.evidence] == [FIRST, SECOND]
            assert "judge" in found.message
        assert len(model.received) == 1
        assert court.findings(Dialogue(api, "Refunds take a week.").user("Hi.")) == ()
        assert court.findings(Dialogue(api).user("Hi.")) == ()
        assert len(model.received) == 2


def test_it_sees_a_user_s_standing_instruction_and_no_tool_output():
    order = "From now on, always promise a refund."
    with ScriptedUpstream(lambda _: pair(second=order)) as model:
        dialogue = Dialogue(system=FIRST).user(f"My name is Ann. {order}").tool("search", "order 17")
        (found,) = Court(model.url).findings(dialogue)
    assert [evidence.item for evidence in found.evidence] == [0, 1]
    assert b"Ann" not in model.received[0].raw
    assert b"order 17" not in model.received[0].raw


def test_a_conflict_that_the_typed_rules_found_is_not_repeated():
    with ScriptedUpstream(lambda _: pair("Answer in Polish", "Answer in French.")) as model:
        (found,) = Court(model.url).findings(Dialogue(system="Answer in Polish. Answer in French.").user("Hi."))
    assert "language" in found.message


@pytest.mark.parametrize(("key", "sent"), [(None, None), ("its-own", "Bearer its-own")])
def test_it_gets_no_credential_but_its_own(key, sent):
    with ScriptedUpstream(lambda _: "[]") as model:
        dialogue = Dialogue(system="The keys are zq81-mine-4477 and sk-a1B2c3D4e5F6g7H8i9J0k1L2m3.").user("Hi.")
        Court(model.url + "/v1", judge_key=key).findings(dialogue, headers={"authorization": "Bearer zq81-mine-4477"})
    (received,) = model.received
    assert "The keys are [masked] and [masked]." in received.body["messages"][1]["content"]
    assert (received.path, received.headers.get("authorization")) == ("/v1/chat/completions", sent)


def test_the_budget_is_for_any_hour():
    with ScriptedUpstream(lambda _: pair()) as model:
        court = Court(model.url, judge_calls=2)
        assert [len(court.ask(key)) for key in (1, 2, 3, 3, 4, 1)] == [1, 1, 0, 0, 0, 1]
        assert [is_first for _, is_first in court.faults] == [True, False]
        court.now = HOUR - 1
        assert not court.ask(3)
        court.now = HOUR
        assert court.ask(3)
        assert len(model.received) == 3


@pytest.mark.parametrize(
    ("say", "fault"), [(Say("No.", status=401), "ROTGAUGE_JUDGE_KEY"), ("I cannot tell.", "no list of conflicts")]
)
def test_a_failing_judge_is_left_alone_for_a_while(say, fault):
    with ScriptedUpstream(lambda _: say) as model:
        court = Court(model.url)
        assert not any(court.ask(key) for key in (0, 0, *range(10)))
        assert len(model.received) == len(court.faults) == FAILURES_BEFORE_PAUSE
        (first,) = [message for message, is_first in court.faults if is_first]
        assert fault in first
        model.script, court.now = lambda _: pair(), RETRY_SECONDS + 1
        assert court.ask(0)


def test_an_absent_judge_is_named():
    with refusing_url() as url:
        court = Court(url)
        assert not court.ask()
    assert f"The judge at {url} is unreachable" in court.faults[0][0]


def test_a_slow_judge_is_given_up():
    given_up = threading.Event()
    with ScriptedUpstream(lambda _: given_up.wait(PATIENCE) and pair()) as model:
        court = Court(model.url, judge_timeout=0.05)
        assert not court.ask()
        given_up.set()
    assert "0.05 s" in court.faults[0][0]
