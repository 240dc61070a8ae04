import json

import pytest

from rotgauge.model.call import RawResponse
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, finding, found, png, warnings
from tests.checks.history_agents import DECISION, RULE, SYSTEM, codes, compact, started, talk

CODE = "history-compacted"
LOSSES = {CODE, "compaction-loss"}
LABEL = {"headers": {"x-claude-code-session-id": "one"}}
every_api = pytest.mark.parametrize("api", list(Api))


@every_api
@pytest.mark.parametrize(
    ("summary", "words"), [("The owner is closing the books.", "summary replaced"), ("", "dropped")]
)
def test_a_summary_or_a_cut_is_one_event_on_its_turn(api, summary, words):
    session = Session()
    dialogue = started(session, api)
    record = compact(session, dialogue, summary)
    talk(session, dialogue, "Thank you.")
    assert found(record) == {CODE: "info"} | ({} if summary else {"compaction-loss": "info"})
    assert f"{words} 4 earlier messages" in finding(record, CODE).message
    assert [r.truncations for r in session.records] == [(), (), (), ("history",), ()]


@every_api
def test_a_summary_that_stands_as_the_answer_to_a_request_for_one(api):
    session = Session()
    session.send(dialogue := Dialogue(api, SYSTEM).user("Close the books for May."), "Which account first?", **LABEL)
    session.send(dialogue.user("The bank account."), "It is reconciled.", **LABEL)
    resumed = Dialogue(api, SYSTEM).user("What did we do so far?").assistant("The bank account is done.").user("Go on.")
    record = session.send(resumed, **LABEL)
    assert found(record) == {CODE: "info"}
    assert "summary replaced" in finding(record, CODE).message


@every_api
def test_a_sliding_window_is_counted_on_each_turn_and_is_news_once(api):
    session = Session()
    dialogue = started(session, api)
    records = [compact(session, dialogue, "", f"What about week {week} of the last month?") for week in range(3)]
    assert [(finding(r, CODE).new, r.truncations) for r in records] == [(n == 0, ("history",)) for n in range(3)]


@every_api
def test_a_retry_is_the_same_event(api):
    session = Session()
    dialogue = started(session, api, DECISION)
    dialogue.items = dialogue.items[-2:]
    failed = session.send(dialogue.user("Next."), Say(status=500))
    again = session.send(dialogue)
    assert (failed.truncations, again.truncations) == (("history",), ())
    assert set(found(again)) == LOSSES


@every_api
@pytest.mark.parametrize(("length", "is_masked"), [(205, False), (206, True), (3000, True)])
def test_masked_results(api, length, is_masked):
    session = Session()
    call = ToolCall("read", {})

    def history(output):
        return Dialogue(api, SYSTEM).user("Read it.").assistant(Say(calls=(call,))).result(call.id, output)

    session.send(history("x" * length), "It is a long file.")
    record = session.send(history("[gone]").assistant("It is a long file.").user("Go on."))
    assert (record.turn, record.truncations) == (2, ("history",) * is_masked)


def test_observations_masked_under_the_user_role_but_not_a_note_on_the_last_input():
    session = Session()
    dialogue = Dialogue(Api.CHAT, SYSTEM)
    talk(session, dialogue, "Fix the report.", "Observation: " + "row " * 200, "Which rows? " + "context " * 100)
    dialogue.items[4]["content"] = "Which rows?"
    assert CODE not in found(talk(session, dialogue, "Go on."))
    dialogue.items[2]["content"] = "Omitted."
    assert "masked or shortened 1 earlier result" in finding(talk(session, dialogue, "More."), CODE).message


def test_a_marker_shows_a_compaction_whose_past_was_not_seen():
    session = Session()
    dialogue = Dialogue(Api.MESSAGES, SYSTEM)
    first = talk(
        session, dialogue, "This session is being continued from a previous conversation that ran out of context."
    )
    assert "Claude Code" in finding(first, CODE).message
    assert CODE not in found(talk(session, dialogue, "Go on."))


@pytest.mark.parametrize(
    ("summary", "lost"), [("The shop closes its quarter.", True), ("All in PLN.", False), (None, False)]
)
def test_the_providers_own_compaction(summary, lost):
    session = Session()
    dialogue = started(session, Api.MESSAGES if summary else Api.RESPONSES, DECISION)
    if summary:
        dialogue.user("More.").add({"role": "assistant", "content": [{"type": "compaction", "content": summary}]})
    else:
        dialogue.items = [*dialogue.items[-2:], {"type": "compaction", "encrypted_content": "gAAAA"}]
    record = talk(session, dialogue, "Go on.")
    assert "provider" in finding(record, CODE).message
    assert ("compaction-loss" in found(record)) == lost
    assert CODE not in found(talk(session, dialogue, "And on."))


@every_api
def test_a_branch_is_no_loss_then_or_later(api):
    session = Session()
    dialogue = started(session, api, "Look at January first of all.", DECISION, RULE)
    del dialogue.items[4:]
    assert talk(session, dialogue, "Let me ask in another way.", "And February, what of that month?").turn == 8
    assert not codes(session) & LOSSES
    assert found(compact(session, dialogue)) == {CODE: "info"}


@every_api
@pytest.mark.parametrize("system", [SYSTEM, "You search files for another agent and report what you find."])
def test_a_subagent_under_its_parents_id_is_a_conversation_of_its_own(api, system):
    session = Session()
    parent, call = Dialogue(api, SYSTEM), ToolCall("task", {})
    talk(session, parent, RULE, DECISION, **LABEL)
    before = session.send(parent.user("Find the invoices."), Say(calls=(call,)), **LABEL)
    child = talk(session, Dialogue(api, system), "List the invoice files.", **LABEL)
    after = session.send(parent.result(call.id, "Three files."), **LABEL)
    assert child.conversation != before.conversation == after.conversation
    assert not codes(session) & LOSSES


@every_api
@pytest.mark.parametrize("system", [SYSTEM + " Handle refunds.", "You are the refunds desk. Find the order and pay."])
def test_a_hand_off_is_left_alone(api, system):
    session = Session()
    dialogue = started(session, api, RULE)
    dialogue.system, dialogue.tools = system, ("refund",)
    compact(session, dialogue, "")
    assert not codes(session) & LOSSES


@every_api
def test_an_agent_with_no_history_is_left_alone(api):
    session = Session()
    for count in range(1, 6):
        dialogue = Dialogue(api, SYSTEM * 80).user(f"Summarise slide {count}.", [png(n) for n in range(count)][-3:])
        record = session.send(dialogue, f"Slide {count} is about sales.")
    assert record.turn == 5
    assert not codes(session) & {*LOSSES, "cache-prefix-broken"}


@every_api
@pytest.mark.parametrize("whole_turns", [False, True])
def test_an_agent_that_keeps_its_newest_images_pages_nobody(api, whole_turns):
    session = Session(checks={"cache_min_tokens": 0})
    for count in range(1, 9):
        dialogue = Dialogue(api, SYSTEM)
        for n in range(max(count - 3, 0) if whole_turns else 0, count):
            dialogue.user(f"Translate slide {n}.", [png(n)] if n >= count - 3 else [])
            dialogue.assistant(reply := f"Slide {n} says that sales in region {n} went up over the year.")
        del dialogue.items[-1]
        record = session.send(dialogue, reply)
        assert not warnings(record)
    assert record.turn == 8
    assert not codes(session) & LOSSES


@pytest.mark.parametrize(
    ("read", "edited", "events"), [(801, True, 0), (800, True, 1), (300, True, 1), (300, False, 0)]
)
def test_results_that_the_provider_cleared(read, edited, events):
    session, dialogue = Session(), Dialogue(Api.MESSAGES, SYSTEM)
    for tokens, edits in ((1000, []), (read, [{"type": "clear_tool_uses_20250919"}] * edited)):
        body = {"type": "message", "content": [{"type": "text", "text": "Done."}], "stop_reason": "end_turn"}
        body |= {"usage": {"input_tokens": tokens}, "context_management": {"applied_edits": edits}}
        answer = RawResponse(status=200, body=json.dumps(body).encode())
        record = session.engine.inspect(dialogue.user("Go on.").call(), answer).record
        dialogue.assistant("Done.")
    assert (record.turn, record.truncations) == (2, ("history",) * events)


@pytest.mark.parametrize("indent", [None, 2])
def test_the_cut_marker_of_mini_swe_agent(indent):
    cut = {"output_head": "a", "output_tail": "z", "elided_chars": 218894, "warning": "Output too long."}
    record = Session().send(Dialogue().user("Run it.").tool("bash", json.dumps(cut, indent=indent)))
    assert record.truncations == ("tool_output",)


@pytest.mark.parametrize(
    ("output", "is_cut"),
    [
        ("rows\n[... Observation truncated due to length ...]\nrows", True),
        ("rows<response clipped>", True),
        ("rows\n[output truncated]", True),
        ("rows... (truncated)", True),
        ("value = rows[truncated]", False),
        ("const [truncated, setTruncated] = useState()", False),
        ('    return text + "... (truncated)"', False),
    ],
)
def test_a_home_made_cut_marker(output, is_cut):
    assert Session().send(Dialogue().user("Run it.").tool("bash", output)).truncations == ("tool_output",) * is_cut


@pytest.mark.parametrize("runs", [1, 2])
def test_a_marked_summary_joins_the_only_conversation_whose_task_it_quotes(runs):
    session = Session()
    for _ in range(runs):
        started(session, Api.MESSAGES, RULE)
    summary = "This session is being continued from a previous conversation that ran out of context.\n"
    record = talk(session, Dialogue(Api.MESSAGES, SYSTEM), f"{summary}Task: Help me close the quarter for the shop.")
    assert (record.turn, set(found(record))) == ((5, LOSSES) if runs == 1 else (1, {CODE}))
