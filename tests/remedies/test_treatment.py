import json

import pytest

from rotgauge.model.context import Api
from rotgauge.model.edits import AppendInstruction, Plan
from rotgauge.model.record import Remedy
from rotgauge.remedies import treat, treatment
from rotgauge.remedies.notes import postscript
from rotgauge.settings import Settings
from rotgauge.tokens import count_text
from tests.builders import Dialogue, Session, filler
from tests.remedies.turns import LOCAL, turn_of

BODY = Dialogue().user("Hello").encode()
BOTH = Settings(remedy=["ledger", "remind"])


def saying(text):
    return lambda turn, _, settings: postscript(text, "added a note", turn, settings)


@pytest.fixture
def listed(monkeypatch):
    def listed(ledger, remind):
        monkeypatch.setattr(treatment, "REMEDIES", {Remedy.LEDGER: ledger, Remedy.REMIND: remind})

    return listed


def last_text(treated):
    return json.loads(treated.body)["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("second", "joined"), [("B:\n- one\n- two", "A:\n- one\n\nB:\n- two"), ("B:\n- one", "A:\n- one")]
)
def test_two_postscripts_make_one_that_says_no_line_twice(listed, second, joined):
    listed(saying("A:\n- one"), saying(second))
    treated = treat(turn_of(Api.CHAT, BODY), (), BOTH, BODY)
    assert last_text(treated) == f"Hello\n\n{joined}"
    assert sum(record.tokens for record in treated.records) == count_text(joined, LOCAL) + 4
    assert all(record.tokens == sum(edit.tokens for edit in record.edits) for record in treated.records)


@pytest.mark.parametrize(("spare", "outcome"), [(-1, "skipped"), (0, "applied"), (1, "applied")])
def test_the_window_must_hold_all_that_is_added(listed, spare, outcome):
    listed(saying("First."), saying("Second."))
    full = turn_of(Api.CHAT, BODY).tokens.estimated + count_text("First.\n\nSecond.", LOCAL) + 4
    treated = treat(turn_of(Api.CHAT, BODY, nominal=full + spare), (), BOTH, BODY)
    assert [record.outcome for record in treated.records] == ["applied", outcome]


@pytest.mark.parametrize("faulty", [lambda *_: 1 / 0, lambda *_: Plan((AppendInstruction("Lost."), object()), 1)])
def test_a_fault_in_a_plan_or_a_writer_leaves_the_others(listed, faulty):
    listed(faulty, saying("Kept."))
    faults = []
    treated = treat(turn_of(Api.CHAT, BODY), (), BOTH, BODY, on_error=lambda stage, _: faults.append(stage))
    assert (last_text(treated), faults) == ("Hello\n\nKept.", ["remedy"])
    assert [record.reason for record in treated.records] == ["an internal error stopped it", None]


def test_a_shadow_records_what_it_would_do_beside_a_live_remedy(listed):
    listed(saying("First."), saying("Second."))
    turn = turn_of(Api.CHAT, BODY)
    live = treat(turn, (), BOTH, BODY)
    treated = treat(turn, (), Settings(remedy=["ledger", "remind"], shadow=["remind"]), BODY)
    assert last_text(treated) == "Hello\n\nFirst."
    assert [record.outcome for record in treated.records] == ["applied", "shadow"]
    assert treated.records[1].edits == live.records[1].edits


@pytest.mark.parametrize(("role", "item"), [("merge", 0), ("system", None)])
def test_the_record_names_the_message_that_took_the_note(role, item):
    settings = Settings(remedy=["remind"], remind_when="always", reminder="Be brief.", remind_role=role)
    (record,) = treat(turn_of(Api.CHAT, BODY), (), settings, BODY).records
    assert [edit.item for edit in record.edits] == [item]


def test_an_engine_with_no_store_trims_nothing():
    session = Session(remedy=["trim"])
    record = session.send(Dialogue().user("List the orders.").tool("orders", filler(5000)))
    assert session.forwarded["messages"][-1]["content"] == filler(5000)
    assert record.remedies[0].reason == "there is no store for the originals"


def test_each_agent_has_its_own_remedies():
    agents = {"live": {"remedy": ["remind"]}, "off": {"shadow": []}}
    session = Session(shadow=["remind"], remind_when="always", reminder="Be brief.", agents=agents)
    seen = {}
    for agent in "live", "off", "other":
        record = session.send(Dialogue().user("Hello"), agent=agent)
        edited = "Be brief." in json.dumps(session.forwarded)
        seen[agent] = ([remedy.outcome for remedy in record.remedies], edited, session.engine.treats(agent))
    assert seen == {"live": (["applied"], True, True), "off": ([], False, False), "other": (["shadow"], False, False)}
