import json

import pytest

from rotgauge.catalogue.clients import as_rule_file
from rotgauge.judge.answers import items_in
from rotgauge.judge.conflicts import pairs_in
from rotgauge.scripted import ScriptedUpstream
from tests.builders import Dialogue
from tests.judge.helpers import FIRST, PASSAGES, SECOND, Judged, judged, pair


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
    assert [(a.text, b.text) for a, b in pairs_in(items_in(answer, "conflicts"), PASSAGES)] == [(FIRST, SECOND)]


@pytest.mark.parametrize("second", ["Customers cannot undo a refund.", "", "shop", FIRST, "once issued", None])
def test_a_conflict_needs_two_real_and_separate_quotes(second):
    assert pairs_in(items_in(pair(second=second), "conflicts"), PASSAGES) == ()


def test_it_is_asked_once_for_each_set_of_instructions(api):
    with ScriptedUpstream(lambda _: pair()) as model:
        driver = Judged(model.url)
        for question in ("What is the time?", "Where is order 7?"):
            (found,) = driver.findings(Dialogue(api, PASSAGES[0].text).user(question))
            assert [evidence.quote for evidence in found.evidence] == [FIRST, SECOND]
            assert "judge" in found.message
        assert len(model.received) == 1
        assert driver.findings(Dialogue(api, "Refunds take a week.").user("Hi.")) == ()
        assert driver.findings(Dialogue(api).user("Hi.")) == ()
        assert len(model.received) == 2


def test_it_sees_a_user_s_standing_instruction_and_no_tool_output():
    order = "From now on, always promise a refund."
    with ScriptedUpstream(lambda _: pair(second=order)) as model:
        dialogue = Dialogue(system=FIRST).user(f"My name is Ann. {order}").tool("search", "order 17")
        (found,) = Judged(model.url).findings(dialogue)
    assert [evidence.item for evidence in found.evidence] == [0, 1]
    assert b"Ann" not in model.received[0].raw
    assert b"order 17" not in model.received[0].raw


def test_a_conflict_that_the_typed_rules_found_is_not_repeated():
    with ScriptedUpstream(lambda _: pair("Answer in Polish", "Answer in French.")) as model:
        (found,) = Judged(model.url).findings(Dialogue(system="Answer in Polish. Answer in French.").user("Hi."))
    assert "language" in found.message


@pytest.mark.parametrize(("key", "sent"), [(None, None), ("its-own", "Bearer its-own")])
def test_it_gets_no_credential_but_its_own(key, sent):
    with ScriptedUpstream(lambda _: "[]") as model:
        dialogue = Dialogue(system="The keys are zq81-mine-4477 and sk-a1B2c3D4e5F6g7H8i9J0k1L2m3.").user("Hi.")
        Judged(model.url + "/v1", judge_key=key).findings(dialogue, headers={"authorization": "Bearer zq81-mine-4477"})
    (received,) = model.received
    assert "The keys are [masked] and [masked]." in received.body["messages"][1]["content"]
    assert (received.path, received.headers.get("authorization")) == ("/v1/chat/completions", sent)


def test_a_url_alone_asks_only_for_conflicts_and_an_agent_can_opt_out():
    with judged(lambda _: "{}", agents={"private": {"disable": ["instruction-conflict"]}}) as driver:
        driver.send(Dialogue(system=FIRST).user("Hi."), agent="private")
        assert not driver.model.received
        driver.send(Dialogue(system=FIRST).user("Hi."))
        assert len(driver.model.received) == len(driver.asked("conflicts")) == 1


def test_a_judge_that_reads_gets_rule_files_whole_and_no_client_s_prompt():
    dialogue = Dialogue(system="You are Claude Code, Anthropic's official CLI for Claude.")
    with judged(lambda _: pair(), judge_reads=True) as driver:
        (found,) = driver.findings(dialogue.user(as_rule_file(PASSAGES[0].text)).user("Hi."))
        assert [evidence.quote for evidence in found.evidence] == [FIRST, SECOND]
        assert not any(b"Anthropic's official" in own.raw for own in driver.model.received)
