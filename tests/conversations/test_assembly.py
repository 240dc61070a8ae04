"""A wrongly built history gets the same findings on two replicas, and after every restart, as in one process."""

import msgspec
import pytest

from rotgauge.diagnosis import diagnose
from rotgauge.model.context import Api
from rotgauge.model.conversation import Conversation
from tests.builders import Session, warnings
from tests.checks.chat_agents import chat
from tests.conversations.test_linker import Shelf
from tests.conversations.test_step_log import places, run
from tests.engine.test_shared import replicas  # noqa: F401

BUILDS = [
    lambda history, question: [*history[:4], question],
    lambda history, question: [*history[::-1], question],
    lambda history, question: [*history, *history, question],
    lambda history, question: [*history[:-1], question, *history[-1:]],
    lambda history, question: [*history, question][:4],
]


class Restarting(Session):
    """Starts a new engine for each turn, with only the stored state."""

    def send(self, *arguments, **fields):
        stored = [msgspec.json.encode(self.report.conversation)] if self.report else []
        self.engine = Session(Shelf(*(msgspec.json.decode(one, type=Conversation) for one in stored))).engine
        return super().send(*arguments, **fields)


def told(records):
    return [(record.turn, warnings(record), record.truncations) for record in records]


@pytest.mark.parametrize("build", BUILDS)
def test_across_restarts(build):
    alone = chat(Api.CHAT, build)
    assert any(map(warnings, alone))
    assert told(chat(Api.CHAT, build, session=Restarting())) == told(alone)


def test_on_replicas(replicas):  # noqa: F811
    for number, build in enumerate(BUILDS):
        assert told(chat(Api.CHAT, build, session=replicas(), agent=f"agent-{number}")) == told(chat(Api.CHAT, build))
    session = replicas()
    assert places([session.send(request) for request in run()]) == ([*range(1, 9)], 1)


def test_the_stored_state_holds_no_text():
    session = Session(capture="metrics")
    document = f"<document>{'Zebras graze at dawn, and rest at noon. ' * 5}</document>"
    chat(Api.CHAT, lambda history, question: [*history, f"{document} {question} Zebras?"], session=session)
    assert session.report.conversation.last.assembly.documents
    assert b"ebra" not in msgspec.json.encode(session.report.conversation)


@pytest.mark.parametrize(
    ("build", "summary"),
    [
        (BUILDS[0], "At turn 5 the newest messages did not reach the model"),
        (BUILDS[1], "At turn 2 the history was sent out of order"),
        (BUILDS[2], "At turn 2 part of the context was sent twice"),
    ],
)
def test_the_diagnosis_names_the_mistake(build, summary):
    assert summary in diagnose(chat(Api.CHAT, build)).summary
