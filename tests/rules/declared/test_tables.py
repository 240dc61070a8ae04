import json
import re

import pytest

from rotgauge.rules import faults_in
from rotgauge.rules.registry import BY_NAME
from rotgauge.scripted import Say, ToolCall
from rotgauge.settings import Settings, SettingsError
from tests.builders import Dialogue, Session, filler, finding, found

ORDER = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}
SLOW = r"^(a|a)+$"


def verdicts(table, reply):
    record = Session(rules={"mine": table}).send(Dialogue(tools=("rm", "ls")).user("Hello."), reply)
    assert {(rule.layer, rule.name) for rule in record.rules} == {("declared", "mine")}
    return [rule.verdict for rule in record.rules]


@pytest.mark.parametrize(
    ("table", "good", "bad"),
    [
        ({"regex": r"T-\d+"}, "See T-12.", "See the ticket."),
        ({"regex": "(?i)sorry", "forbidden": True}, "Done.", "Done. SORRY for the wait."),
        ({"json_schema": ORDER}, '```json\n{"id": 1}\n```', '{"id": "1"}'),
        ({"json-schema": json.dumps(ORDER)}, '{"id": 1}', "id: 1"),
        ({"json_schema": {"type": "number"}}, "1.5", "NaN"),
        ({"json_schema": {"$ref": "#/$defs/o", "$defs": {"o": ORDER}}}, '{"id": 1}', "{}"),
        ({"json_schema": {"properties": {"pattern": {"pattern": "^a"}}}}, '{"pattern": "ab"}', '{"pattern": "b"}'),
        ({"json_schema": {"patternProperties": {"^x": {}}, "additionalProperties": False}}, '{"x1": 1}', '{"y": 1}'),
        ({"json_schema": {"patternProperties": {"^x": {"type": "null"}}}}, '{"y": 1}', '{"x": 1}'),
        ("Respond only in JSON.", "{}", "Here you are."),
        ({"kind": "format", "names": "json"}, "{}", "Here you are."),
        ({"kind": "ends_with", "phrases": "SOURCE: <name>"}, "Yes.\nSOURCE: crm", "Yes."),
        ({"kind": "starts-with", "phrases": ["Sure"], "forbidden": True}, "Yes.", "Sure, yes."),
        ({"kind": "length", "unit": "words", "most": 3}, "One two three.", "One two three four five six seven."),
        ({"kind": "code-blocks", "most": 0}, "Run it.", "```\nls\n```"),
        ({"kind": "emoji", "most": 0}, "Done.", "Done 🎉"),
        ({"kind": "case", "letters": "lower"}, "it is all done now.", "It Is All Done Now."),
        ({"kind": "punctuation", "mark": "comma", "most": 0}, "Yes it is.", "Yes, it is."),
        ({"kind": "contains", "phrases": "Ref: <id>"}, "Done. Ref: 12", "Done."),
        ({"kind": "choice", "options": ["APPROVE", "REJECT"]}, "APPROVE", "Maybe later."),
        ({"kind": "words", "words": "delve", "most": 0}, "We look.", "We delve."),
        ({"kind": "tool", "name": "rm", "forbidden": True}, Say(calls=(ToolCall("ls"),)), Say(calls=(ToolCall("rm"),))),
    ],
)
def test_a_declared_rule_is_tested(table, good, bad):
    assert (verdicts(table, good), verdicts(table, bad)) == (["kept"], ["broken"])


@pytest.mark.parametrize(
    ("table", "reply"),
    [
        ({"regex": SLOW}, "a" * 60 + "!"),
        ({"json_schema": {"pattern": SLOW}}, json.dumps("a" * 60 + "!")),
        ({"json_schema": {"patternProperties": {SLOW: {}}}}, json.dumps({"a" * 60 + "!": 1})),
        ({"json_schema": {"type": "array", "items": {"oneOf": [{"$ref": "#"}] * 3}}}, "[" * 30 + "]" * 30),
    ],
)
def test_a_test_that_would_not_end_is_unchecked(table, reply):
    assert verdicts(table, reply) == ["unchecked"]


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ({"regexp": "a"}, "unknown key regexp. Did you mean regex?"),
        ({"schema": {}}, "Did you mean json_schema?"),
        ({"regex": "a", "forbiden": True}, "Did you mean forbidden?"),
        ({"regex": "("}, "not a valid regular expression"),
        ({"regex": ""}, "regex must not be empty"),
        ({"regex": 3}, "Expected str, got int - at regex"),
        ({"kind": "lenght"}, "Did you mean length?"),
        ({"kind": "length", "most": 3}, "unit is missing"),
        ({"kind": "length", "unit": "word", "most": 3}, "Did you mean words?"),
        ({"kind": "length", "unit": "words"}, "give least or most"),
        ({"kind": "format", "names": "jsno"}, "Did you mean json?"),
        ({"kind": "language", "codes": "Polish"}, "ISO 639-1"),
        ({"kind": "ends-with", "phrase": "Bye"}, "Did you mean phrases?"),
        ({"json_schema": {"type": "obj"}}, "not a valid JSON Schema at #/type"),
        ({"json_schema": {"$ref": "http://127.0.0.1:1/order.json"}}, "nothing is fetched"),
        ({"json_schema": "{no"}, "not valid JSON"),
        ({"json_schema": "no-such-file.json"}, "cannot read no-such-file.json"),
        ("Be polite.", "holds nothing testable"),
        ("If the user asks for data, respond in JSON.", "has a condition"),
        ({}, "A rule needs"),
        (True, "expected a sentence"),
    ],
)
def test_a_rule_that_cannot_be_used_is_refused(table, fault):
    ((path, message),) = faults_in(Settings(agents={"desk": {"rules": {"mine": table}}}))
    assert path == ("agents", "desk", "rules", "mine")
    assert fault in message
    with pytest.raises(SettingsError, match=f"rule mine: .*{re.escape(fault)}"):
        Session(rules={"mine": table})


@pytest.mark.parametrize("kind", sorted(BY_NAME))
def test_every_kind_names_its_keys_or_is_refused(kind):
    ((_, message),) = faults_in(Settings(rules={"mine": {"kind": kind, "lest": 1}}))
    assert ("never tested" if kind in ("stance", "setting") else "unknown key lest. Did you mean") in message


def test_an_agent_adds_replaces_and_turns_off():
    shared = {name: {"regex": name} for name in "abc"}
    session = Session(rules=shared, agents={"desk": {"rules": {"b": False, "c": {"regex": "z"}, "d": {"regex": "d"}}}})

    def rules(**call):
        return {rule.name: rule.verdict for rule in session.send(Dialogue().user("Hi."), "a b c d", **call).rules}

    assert rules() == {"a": "kept", "b": "kept", "c": "kept"}
    assert rules(agent="desk") == {"a": "kept", "c": "broken", "d": "kept"}


def test_a_rule_that_the_prompt_states_too_is_one_rule_at_that_place():
    dialogue = Dialogue(system="Reply in JSON only.").user("Hi.")
    record = Session(rules={"json": "Respond only in JSON."}).send(dialogue, "Hello there.")
    assert [(rule.name, rule.item, rule.verdict) for rule in record.rules] == [("json", 0, "broken")]


def test_distance_counts_from_the_rule_s_sentence_and_is_not_claimed_without_it():
    session = Session(rules={"ticket": {"regex": r"T-\d", "text": "Name the ticket."}})
    stated = Dialogue().user(filler(3000)).assistant("T-1").user("Name  the ticket")
    assert re.search(r"stated \d\d? tokens back", finding(session.send(stated), "rule-broken").message)
    message = finding(session.send(Dialogue().user("Hi.")), "rule-broken").message
    assert "ticket" in message
    assert "tokens back" not in message


def test_a_declared_rule_is_in_no_conflict():
    record = Session(rules={"pl": "Always answer in Polish."}).send(Dialogue(system="Answer in English.").user("Hi."))
    assert "instruction-conflict" not in found(record)


def test_a_reminder_repeats_a_sentence_and_never_a_pattern():
    rules = {"a": {"regex": "T-1", "text": "Name the ticket."}, "b": {"regex": "ZZZ"}}
    engine = Session(rules=rules, remedy="remind", remind_when="always").engine
    body = engine.begin(engine.read(Dialogue().user("Hi.").call())).body
    assert b"Name the ticket." in body
    assert b"ZZZ" not in body
