import json

import pytest

from rotgauge.model.context import Api
from rotgauge.model.edits import AppendInstruction, DropImages, JsonOutput, Skip
from rotgauge.model.originals import FAILURE_LEAD, MarkResult, ReplaceResult
from rotgauge.wire import apply_edits
from tests.builders import Dialogue, Session, filler
from tests.remedies.turns import LOCAL, turn_of
from tests.wire.test_gemini import IMAGE, call, result, said

SIGNED = said("model", call("f") | {"thoughtSignature": "c2ln"})
NOTE = AppendInstruction("PS")


def edited(contents, *edits, **fields):
    body = json.dumps({"contents": contents, **fields}).encode()
    made = apply_edits(turn_of(Api.GEMINI, body, LOCAL), body, edits)
    return made.reason if isinstance(made, Skip) else json.loads(made)


def test_an_instruction_follows_the_users_words():
    assert edited([said("user", "See", IMAGE)], NOTE) == {"contents": [said("user", "See", IMAGE, "\n\nPS")]}


@pytest.mark.parametrize(
    ("before", "after"), [({"output": "ok"}, {"output": "ok\n\nPS"}), ({"rows": 2}, {"rows": 2, "note": "PS"})]
)
def test_in_a_tool_loop_no_user_text_is_added_and_the_signature_stays(before, after):
    history = [said("user", "Go"), SIGNED]
    body = edited([*history, said("user", result("f", before, id="1"))], NOTE)
    assert body["contents"] == [*history, said("user", result("f", after, id="1"))]


def test_a_result_is_marked_and_then_trimmed():
    first, line = result("f", {"output": "ok"}), f"{FAILURE_LEAD}: no.]"
    edits = MarkResult(0, 1, line), ReplaceResult(0, 1, "short")
    body = edited([said("user", first, result("f", {"rows": [1, 2]}, parts=[IMAGE]))], *edits)
    assert body["contents"] == [said("user", first, result("f", {"output": f"{line}\nshort"}, parts=[IMAGE]))]


def test_a_pasted_result_is_replaced_within_its_text():
    body = edited(
        [said("user", f"Tool result: {filler(600)}\n\nWhich is late?")], ReplaceResult(0, 0, "Tool result: []")
    )
    assert body["contents"] == [said("user", "Tool result: []\n\nWhich is late?")]


def test_old_images_become_notes():
    body = edited([said("user", result("f", {"output": "ok"}, parts=[IMAGE]), IMAGE, IMAGE)], DropImages(0, 2, "gone"))
    assert body["contents"] == [said("user", result("f", {"output": "ok\n\ngone"}, parts=[]), "gone", IMAGE)]


def test_json_output_keeps_the_requests_own_spelling():
    body = edited([], JsonOutput({"type": "array"}), generation_config={"top_k": 3})
    config = {"top_k": 3, "responseMimeType": "application/json", "responseJsonSchema": {"type": "array"}}
    assert body == {"contents": [], "generation_config": config}


@pytest.mark.parametrize(
    ("contents", "edit", "fields", "reason"),
    [
        ([SIGNED, said("user", "Well?")], NOTE, {}, "still waiting"),
        ([said("user", "Hi")], AppendInstruction("PS", "system"), {}, "no system message"),
        ([said("model", IMAGE | {"thoughtSignature": "c2ln"})], DropImages(0, 1, ""), {}, "thought signature"),
        ([said("user", result("f", {"a": {"$ref": "a"}}, parts=[IMAGE]))], DropImages(0, 1, ""), {}, "by name"),
        ([], JsonOutput(), {"generationConfig": {"responseModalities": ["IMAGE"]}}, "of its own"),
    ],
)
def test_an_unsafe_edit_is_skipped_with_its_reason(contents, edit, fields, reason):
    assert reason in edited(contents, edit, **fields)


@pytest.mark.parametrize(("tools", "outcome"), [((), "applied"), (("find",), "skipped")])
def test_json_is_enforced_only_without_tools(tools, outcome):
    session = Session(remedy=["enforce-format"])
    record = session.send(Dialogue(Api.GEMINI, "Always answer in JSON.", tools=tools).user("Hi"), "{}")
    assert [remedy.outcome for remedy in record.remedies] == [outcome]
    assert session.forwarded.get("generationConfig") == (None if tools else {"responseMimeType": "application/json"})
