from rotgauge.model.call import RawResponse
from rotgauge.scripted import Say, render
from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.builders import Dialogue, Session


def test_an_open_turn_is_not_evicted(tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store:
        session, dialogue = Session(store, cache_bytes=200_000), Dialogue()
        first = session.send(dialogue.user("Plan the launch of the spring range."), "Here is a plan.")
        store.save(session.report)
        store.flush()
        engine = session.engine
        slow = engine.begin(engine.read(dialogue.user("Now write it all out.").call()))
        for number in range(50):  # the index holds eight
            session.send(Dialogue().user(f"Question {number}"))
        report = engine.finish(slow, RawResponse(status=200, body=b"".join(render(dialogue.api, Say("All of it.")))))
        assert (report.conversation.last.number, report.conversation.last.answered) == (2, True)
        third = session.send(dialogue.assistant("All of it.").user("Thanks."))
        assert (third.conversation, third.turn) == (first.conversation, 3)
