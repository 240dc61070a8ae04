import pytest

from rotgauge.diagnosis.compare import Selection
from rotgauge.model.prompt import Sentence
from rotgauge.model.record import RuleRecord
from rotgauge.model.rules import Layer, Origin, Verdict
from rotgauge.settings import Settings
from rotgauge.store import Filter, Order, Store, segments
from tests.store.reports import report


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    with Store(Settings(data_dir=tmp_path, store=url)) as store:
        yield store


def rule(verdict, id="r1", **fields):
    return RuleRecord(kind="k", text="Be brief.", layer=Layer.SYSTEM, item=0, verdict=verdict, id=id, **fields)


def names(store, **wanted):
    return {segment.conversation for segment in store.segments(Selection(**wanted))}


def test_sums_grow_across_batches_without_muted_rules_or_the_clients(store):
    sentences = (Sentence(1, "Be brief."),)
    for turn, verdict in enumerate((Verdict.KEPT, Verdict.BROKEN, Verdict.UNCHECKED, Verdict.KEPT), 1):
        rules = (
            rule(verdict),
            rule(Verdict.BROKEN, "r2", origin=Origin.CLIENT),
            rule(Verdict.BROKEN, "r3", muted=True),
        )
        store.save(report(turn=turn, rules=rules, prompt_version="aaaaaaaa", extra={"instructions": sentences}))
        store.flush()
    store.save(report(turn=5, prompt_version="bbbbbbbb"))
    found = store.segments(Selection(version="aaaaaaaa"))
    (segment,) = found
    assert (segment.turns, {id: (n.kept, n.broken) for id, n in segment.rules.items()}) == (4, {"r1": (2, 1)})
    assert found.instructions == {"aaaaaaaa": list(sentences)}
    assert [version.prompt_version for version in store.versions()] == ["bbbbbbbb", "aaaaaaaa"]
    store.delete("c1")
    assert (store.versions(), names(store)) == ([], set())


def test_a_selection_takes_the_latest_that_match(store, monkeypatch):
    for number in range(4):
        store.save(report(f"c{number}", time=100 * number, model=f"m{number % 2}", agent=f"a{number // 2}"))
    assert names(store, model="m1") == {"c1", "c3"}
    assert names(store, agent="a0") == {"c0", "c1"}
    assert names(store, since=100, until=300) == {"c1", "c2"}
    monkeypatch.setattr(segments, "MOST_COMPARED", 3)
    assert (names(store), store.segments(Selection()).is_capped) == ({"c1", "c2", "c3"}, True)


def test_turns_from_before_the_upgrade_are_read_from_their_records(store, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(segments, "rows", lambda *_: [])
        store.save(report("old", time=1, rules=(rule(Verdict.KEPT),)))
        store.flush()
    store.save(report("new", time=2, prompt_version="aaaaaaaa"))
    new, old = store.segments(Selection(model="gpt-4o"))
    assert (new.turns, old.prompt_version, old.rules["r1"].kept) == (1, None, 1)
    assert names(store, version="aaaaaaaa") == {"new"}


def test_conversations_are_listed_by_any_prompt_version_that_they_had(store):
    for name, turn, version in (("c1", 1, "aaaaaaaa"), ("c1", 2, "bbbbbbbb"), ("c2", 1, "bbbbbbbb")):
        store.save(report(name, turn, prompt_version=version))
    for version, expected in (("aaaaaaaa", ["c1"]), ("bbbbbbbb", ["c1", "c2"]), ("cccccccc", [])):
        assert [item.id for item in store.search(Filter(prompt_version=version), Order.RECENT, 9).items] == expected
