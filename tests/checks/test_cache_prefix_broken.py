import pytest

from rotgauge.model.context import Api
from tests.builders import Dialogue, Session, finding, found
from tests.checks.history_agents import SYSTEM, codes, compact, talk

CODE = "cache-prefix-broken"
LONG = "Here are my notes. " + "The shop sold some bread that day. " * 200
every_api = pytest.mark.parametrize("api", list(Api))


@every_api
@pytest.mark.parametrize(("again", "severity"), [(3, "warning"), (6, "warning"), (7, "info")])
def test_a_changed_prompt_is_info_and_a_warning_when_it_recurs(api, again, severity):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    talk(session, dialogue, LONG)
    for turn in range(2, again + 1):
        if turn in (2, again):
            dialogue.system = f"It is 10:0{turn}. {SYSTEM}"
        record = talk(session, dialogue, f"Question {turn}.")
    assert {r.turn: found(r)[CODE] for r in session.records if CODE in found(r)} == {2: "info", again: severity}
    assert "The instructions changed" in finding(record, CODE).message


@every_api
def test_reordered_tools(api):
    session, dialogue = Session(), Dialogue(api, SYSTEM, tools=("read", "write"))
    talk(session, dialogue, LONG)
    dialogue.tools = ("write", "read")
    assert "tool definitions" in finding(talk(session, dialogue, "Go on."), CODE).message


@pytest.mark.parametrize(("spare", "items"), [(-1, [2]), (0, [2]), (1, [])])
def test_an_edited_message_is_named_if_it_voids_enough(spare, items):
    def edited(least):
        session, dialogue = Session(checks={"cache_min_tokens": least}), Dialogue(Api.CHAT)
        talk(session, dialogue, "Hello there.", "First.", LONG)
        dialogue.items[2]["content"] = "Firstly."
        return [f for f in talk(session, dialogue, "Go on.").findings if f.code == CODE]

    voided = int(edited(0)[0].message.split("about ")[1].split()[0].replace(",", ""))
    assert [f.evidence[0].item for f in edited(voided + spare)] == items


def test_a_moved_marker_a_billing_line_and_a_summary_are_left_alone():
    session, dialogue = Session(), Dialogue(Api.MESSAGES)
    for turn in range(4):
        dialogue.system = [{"type": "text", "text": text} for text in (f"x-anthropic-billing-header: {turn}", SYSTEM)]
        block = {"type": "text", "text": f"{turn} {LONG}", "cache_control": {"type": "ephemeral"}}
        session.send(dialogue.add({"role": "user", "content": [block]}), f"Read part {turn}.")
        del block["cache_control"]
    assert compact(session, dialogue).turn == 5
    assert CODE not in codes(session)


def test_no_more_is_said_to_miss_the_cache_than_the_request_holds():
    session, dialogue = Session(), Dialogue(Api.CHAT, SYSTEM)
    talk(session, dialogue, "Hello there.", f"One. {LONG}", f"Two. {LONG}", "Thanks.")
    dialogue.items[2]["content"] = "One. [removed]"
    record = talk(session, dialogue, "Go on.")
    said = int(finding(record, CODE).message.split("about ")[1].split()[0].replace(",", ""))
    assert record.tokens.estimated * 0.9 < said < record.tokens.estimated
