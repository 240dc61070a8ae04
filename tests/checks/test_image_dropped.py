import pytest

from tests.builders import Dialogue, Session, finding, found, png
from tests.checks.image_agents import Agent, newest


@pytest.mark.parametrize("layout", ["own", "list"])
def test_each_image_that_leaves_counts_once_and_shows_the_limit(api, layout):
    agent = Agent(api, newest(3), layout)
    agent.say("Compare these.", 1, 2, 3)
    before = agent.session.report.conversation.last.images.ids
    record = agent.say("And these.", 4, 5)
    assert agent.session.report.conversation.last.images.dropped == before[:2]
    dropped = finding(record, "image-dropped")
    assert dropped.severity == "info"
    assert dropped.message.startswith("2 older images left")
    assert "at most 3 images" in dropped.message
    assert record.truncations == ("old_image", "old_image")
    assert agent.say("Thanks.").findings == ()


def test_a_rewind_is_no_loss(api):
    session, dialogue = Session(), Dialogue(api, "You help with pictures.")
    session.send(dialogue.user("What is this?", [png(1)]), "A red mug on a table.")
    earlier = dialogue.copy()
    session.send(dialogue.user("And this?", [png(2)]), "A blue plate.")
    session.send(dialogue.user("And this?", [png(3)]), "A green fork.")
    assert found(session.send(earlier.user("And this?", [png(4)]))) == {}
