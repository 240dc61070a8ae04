import pytest

from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, finding, found, png
from tests.checks.history_agents import SUMMARY, SYSTEM, talk

CODE = "orphaned-tool-call"
CALL = ToolCall("read", {})
ASKS = Say(calls=(CALL,))
every_api = pytest.mark.parametrize("api", list(Api))


@every_api
def test_a_summary_that_cuts_between_a_call_and_its_result(api):
    session = Session()
    dialogue = Dialogue(api, SYSTEM).user("Read it.").tool("read", "Twelve rows.")
    assert CODE not in found(talk(session, dialogue, "What does the file say about the quarter?"))
    tail, dialogue.items = dialogue.items[2:], []
    orphan = finding(talk(session, dialogue.user(SUMMARY).add(*tail), "Go on."), CODE)
    assert orphan.severity == "error"
    assert orphan.message == "1 tool result has no call. The compaction on this turn cut between them."
    assert not finding(talk(session, dialogue, "And on."), CODE).new


@every_api
@pytest.mark.parametrize("is_reported_before", [False, True])
def test_an_interrupted_call_is_not_blamed_on_a_compaction(api, is_reported_before):
    session, dialogue = Session(), Dialogue(api, SYSTEM)
    for subject in ("January", "February", "March"):
        talk(session, dialogue, f"What does the file say about the sales of {subject} in the north?")
    kept = len(dialogue.items) - 2
    session.send(dialogue.user("Read it again."), ASKS)
    if is_reported_before:
        assert "interrupted" in finding(talk(session, dialogue, "Stop."), CODE).message
    tail, dialogue.items = dialogue.items[kept:], []
    record = talk(session, dialogue.user(SUMMARY).add(*tail), "Go on.")
    message = finding(record, CODE).message
    assert "history-compacted" in found(record)
    assert ("compaction" in message, "interrupted" in message) == (False, not is_reported_before)


@every_api
def test_a_call_needs_its_result_unless_it_ends_the_request(api):
    dialogue = Dialogue(api).user("Read it.").assistant(ASKS)
    assert CODE not in found(Session().send(dialogue, keep=False))
    assert finding(Session().send(dialogue.user("Stop.")), CODE).evidence[0].item == 1


@every_api
def test_an_id_used_twice_pairs_with_the_nearest_call(api):
    dialogue = Dialogue(api).user("Read it.").assistant(ASKS).result(CALL.id, "One.")
    assert CODE not in found(Session().send(dialogue.assistant(ASKS).result(CALL.id, "Two.")))
    dialogue.items[2] = {"role": "user", "content": "Try again."}
    assert [one.item for one in finding(Session().send(dialogue.user("Well?")), CODE).evidence] == [1]


@every_api
def test_two_runs_with_one_id_stay_apart(api):
    session = Session()
    runs = [Dialogue(api, SYSTEM).user(task) for task in ("Read January.", "Read February.")]
    first = [session.send(run, ASKS) for run in runs]
    second = [session.send(run.result(CALL.id, "Rows.")) for run in runs]
    assert [r.conversation for r in first] == [r.conversation for r in second]
    assert first[0].conversation != first[1].conversation
    assert not any(map(found, second))


@pytest.mark.parametrize("held", [{"previous_response_id": "resp_1"}, {"conversation": "conv_1"}])
def test_history_that_the_provider_holds_is_left_alone(held):
    assert CODE not in found(Session().send(Dialogue(Api.RESPONSES, **held).result("call_1", "Rows.")))


def test_an_image_in_a_chat_result_is_refused_but_is_no_orphan():
    record = Session().send(Dialogue(Api.CHAT).user("Look.").tool("screenshot", "Here.", images=[png(1)]))
    assert found(record) == {"image-limit": "warning"}
