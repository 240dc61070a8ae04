from itertools import product

import pytest

from rotgauge.diagnosis import ruled_turns
from rotgauge.model.findings import Code
from rotgauge.model.record import Remedy, RemedyOutcome, RemedyRecord, RuleRecord
from rotgauge.model.rules import Layer, Verdict
from rotgauge.model.size import Tokens
from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.store.reports import finding, report


def rules(*verdicts):
    return tuple(RuleRecord(kind="format", text=None, layer=Layer.SYSTEM, item=0, verdict=each) for each in verdicts)


@pytest.fixture
def store(tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store:
        yield store


def test_the_store_and_a_file_tally_alike(store):
    records = []
    cases = product((0, 999, 1000, 1001, 1_024_000), Verdict, (RemedyOutcome.APPLIED, RemedyOutcome.SHADOW), "abc")
    for turn, (size, verdict, outcome, name) in enumerate(cases, 1):
        tested = rules(verdict) * (1 + turn % 2)
        remedies = (RemedyRecord(name=Remedy.REMIND, outcome=outcome),)
        cut = (finding(Code.HISTORY_COMPACTED, since=turn),) if turn == 31 else ()
        made = report(
            name, turn, agent=str(name == "a"), tokens=Tokens(size), rules=tested, remedies=remedies, findings=cut
        )
        store.save(made)
        records.append(made.record)
    assert store.ruled_turns() == list(ruled_turns(records))
    assert {(turn.conversation, turn.compacted) for turn in store.ruled_turns()} == {
        ("a", False),
        ("a", True),
        ("b", False),
        ("c", False),
    }


def test_a_busy_agent_does_not_crowd_out_the_one_asked_for(store, monkeypatch):
    monkeypatch.setattr("rotgauge.store.totals.TALLIED_TURNS", 2)
    for turn, agent in enumerate(["quiet", "busy", "busy", "busy"], 1):
        store.save(report(agent, turn, agent=agent, rules=rules(Verdict.KEPT)))
    assert [turn.agent for turn in store.ruled_turns()] == ["busy", "busy"]
    assert [turn.agent for turn in store.ruled_turns("quiet")] == ["quiet"]


@pytest.mark.parametrize(("window", "agents"), [(2, ["2", "1"]), (3, ["2", "1", "0"]), (4, ["2", "1", "0"])])
def test_the_counts_cover_the_latest(store, monkeypatch, window, agents):
    monkeypatch.setattr("rotgauge.store.totals.COUNTED_CONVERSATIONS", window)
    for number in range(3):
        store.save(report(f"c{number}", agent=str(number), time=float(number)))
    assert [count.agent for count in store.counts()] == agents
