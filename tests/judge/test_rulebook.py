import json

import pytest

from rotgauge.catalogue.clients import as_rule_file
from rotgauge.scripted import Say, ToolCall
from tests.builders import Dialogue
from tests.judge.helpers import GENERATED, GENERATED_RULE, answering, judged

EDIT = Say(calls=(ToolCall("Write", {"file_path": "gen/user.go", "content": "package gen"}),))


def compiling(*rules, **settings):
    return judged(answering(rules=rules), judge_reads=True, **settings)


def project(api, text=GENERATED, task="Add a field to the user."):
    return Dialogue(api).user(as_rule_file(text)).user(task)


def test_a_compiled_rule_is_tested_on_every_turn_after_one_call(api):
    with compiling(GENERATED_RULE) as driver:
        dialogue = project(api)
        records = [driver.send(dialogue.copy(), reply) for reply in (EDIT, "Done.")]
        assert len(driver.asked("rules")) == 1
    (rule,), (found,) = records[0].rules, records[0].findings
    assert (rule.text, rule.reader, rule.origin, rule.verdict) == (GENERATED, "judge", "project", "broken")
    assert [evidence.quote for evidence in found.evidence] == [GENERATED, "create gen/user.go"]
    assert "as the judge model read it" in found.message
    assert not records[1].findings


def test_the_user_can_waive_it(api):
    with compiling(GENERATED_RULE) as driver:
        (rule,) = driver.send(project(api, task="Patch gen/user.go by hand."), EDIT).rules
    assert (rule.verdict, rule.why) == ("unchecked", "the user asked for it")


def test_it_gets_the_tools_and_reads_any_language():
    quote = "予約を取り消す前に必ず確認してください。"
    call = {"call": "cancel_booking", "arguments": {}}
    rule = {
        "quote": quote,
        "check": {"when": {"tool": "cancel_booking"}, "confirmed": True},
        "breaks": [call],
        "keeps": [{"user": "Cancel my booking."}, call],
    }
    with compiling(rule) as driver:
        dialogue = Dialogue(system=quote, tools=["cancel_booking"]).user("When is my flight?")
        record = driver.send(dialogue, Say(calls=(ToolCall("cancel_booking", {}),)))
        assert '"name":"cancel_booking"' in driver.asked("rules")[0]
    assert [(own.text, own.verdict) for own in record.rules] == [(quote, "broken")]


@pytest.mark.parametrize(
    ("check", "breaks", "keeps"),
    [
        ({"regex": "(?i)guarantee", "forbidden": True}, [{"say": "I guarantee it."}], [{"say": "It should."}]),
        ({"kind": "length", "unit": "words", "most": 3}, [{"say": "a b c d e f"}], [{"say": "a b"}]),
        ({"reply": "one-call"}, [{"run": "ls", "with_next": True}, {"run": "pwd"}], [{"run": "ls"}, {"run": "pwd"}]),
        ({"never": {"op": "edit", "code": "print("}}, [{"edit": "a", "text": "print(1)"}], [{"read": "a"}]),
        (
            {"when": {"command": "git push"}, "before": {"command": "pytest"}},
            [{"run": "pytest", "failed": True}, {"run": "git push"}],
            [{"run": "pytest"}, {"run": "git push"}],
        ),
        (
            {"when": {"op": "create"}, "after": {"command": "make fmt"}},
            [{"create": "a.go", "text": "x"}, {"say": "Done."}],
            [{"create": "a.go", "text": "x"}, {"run": "make fmt"}, {"say": "Done."}],
        ),
    ],
)
def test_each_form_passes_with_true_examples_and_is_dropped_with_swapped_ones(api, check, breaks, keeps):
    for examples, counts in (((breaks, keeps), (1, 0)), ((keeps, breaks), (0, 1))):
        with compiling({"quote": GENERATED, "check": check, "breaks": examples[0], "keeps": examples[1]}) as driver:
            book = driver.rulebook(project(api))
        assert (len(book.rules), len(book.dropped)) == counts


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"quote": "Never edit anything at all."}, "quote is not in the prompt"),
        ({"check": {"never": {"file": "gen/**"}}}, "unknown key file"),
        ({"check": "gen/**"}, "not an object"),
        ({"check": {"json_schema": "schema.json"}}, "must be an object"),
        ({"check": {"regex": "((a{999}){999}){999}"}}, "too many counted repeats"),
        ({"check": {"never": {"path": "api/**"}}}, "passes its own example"),
        ({"check": {"never": {"op": "edit"}}}, "flags its own example"),
        ({"keeps": None}, "example is missing"),
        ({"breaks": [{"dance": 1}]}, "no known kind"),
        ({"check": {"regex": r"^(a|a)+\1$", "forbidden": True}, "breaks": [{"say": "a" * 60 + "!"}]}, "passes its own"),
    ],
)
def test_a_rule_that_fails_a_test_is_dropped_with_the_reason_and_the_others_stay(api, change, why):
    with compiling(GENERATED_RULE | change, GENERATED_RULE) as driver:
        book = driver.rulebook(project(api))
    assert [rule.text for rule in book.rules] == [GENERATED]
    assert why in book.dropped[0].why


def test_a_sentence_that_both_readers_read_is_one_rule(api):
    sentence = "Never edit files under `gen/`, since a generator makes them."
    with compiling(GENERATED_RULE | {"quote": "Never edit files under gen/"}) as driver:
        record = driver.send(project(api, sentence), EDIT)
    assert {rule.reader for rule in record.rules} == {"grammar", "judge"}
    assert (len({rule.text for rule in record.rules}), record.instructions, len(record.findings)) == (1, 1, 1)


def test_a_declared_table_for_the_sentence_replaces_the_judge_s_reading(api):
    with compiling(GENERATED_RULE, rules={"mine": {"text": GENERATED, "never": {"path": "gen/*.sql"}}}) as driver:
        assert [rule.reader for rule in driver.rulebook(project(api)).rules] == ["declared"]


def test_a_compiled_rule_that_loses_a_conflict_is_not_tested(api):
    later = "Fixes belong right in the generated code."
    script = answering(rules=[GENERATED_RULE], conflicts=[[GENERATED, later]])
    with judged(script, judge_reads=True) as driver:
        record = driver.send(project(api, f"{GENERATED}\n\n{later}"), EDIT)
    assert [finding.code for finding in record.findings] == ["instruction-conflict"]


def test_no_rule_comes_from_a_client_s_prompt_a_user_s_words_or_a_tool_result(api):
    dialogue = Dialogue(api, f"You are Claude Code, Anthropic's official CLI for Claude. {GENERATED}").user(GENERATED)
    with compiling(GENERATED_RULE) as driver:
        assert not driver.rulebook(dialogue.tool("fetch", as_rule_file(GENERATED))).rules
        assert not driver.asked("rules")


def test_an_agent_can_opt_out(api):
    with compiling(GENERATED_RULE, agents={"private": {"judge_reads": False}}) as driver:
        assert not driver.send(project(api), EDIT, agent="private").rules


@pytest.mark.parametrize(
    "dates",
    [
        ("2026-01-31T09:00:01Z", "2026-02-01T17:30:59Z"),
        ("Monday, March 2, 2026, 23:10", "Friday, May 15, 2026, 9:05 AM"),
    ],
)
def test_a_changed_date_costs_no_call(dates):
    with compiling(GENERATED_RULE) as driver:
        books = [driver.rulebook(Dialogue(system=f"It is {date}\n{GENERATED}").user("Hi.")) for date in dates]
        assert [len(book.rules) for book in books] == [1, 1]
        assert len(driver.asked("rules")) == len(driver.asked("conflicts")) == 1


def test_a_changed_date_inside_a_rule_is_compiled_again():
    def script(received):
        quote = received.body["messages"][1]["content"].split("\n")[1]
        return json.dumps([GENERATED_RULE | {"quote": quote}])

    texts = ["The freeze of gen/ began on 2026-01-01.", "The freeze of gen/ began on 2026-02-02."]
    with judged(script, judge_reads=True) as driver:
        assert [driver.rulebook(Dialogue(system=text).user("Hi.")).rules[0].text for text in texts] == texts
