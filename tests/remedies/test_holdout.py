import pytest

from rotgauge.model.context import Api
from rotgauge.remedies import draw, group_of
from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.builders import Dialogue, Session, filler
from tests.wire.reading import read

REMIND = {"remedy": ["remind"], "remind_when": "always", "reminder": "Be brief."}


def opening(number, system="You help."):
    return Dialogue(system=system).user(f"Look into order {number}.")


def test_the_share_is_met():
    settings = Settings(**REMIND, holdout="10%")
    by_words = [draw("a", 0, read(Api.CHAT, opening(n).encode())) for n in range(2000)]
    by_id = [draw("a", n + 1, read(Api.CHAT, opening(0).encode())) for n in range(2000)]
    for lots in by_words, by_id:
        assert 160 <= [group_of(lot, settings) for lot in lots].count("holdout") <= 240


@pytest.mark.parametrize(
    ("share", "lot", "group"),
    [(0, 0, None), (0.1, 99_999, "holdout"), (0.1, 100_000, "treated"), (1, 999_999, "holdout")],
)
def test_the_edges_of_the_share(share, lot, group):
    assert group_of(lot, Settings(**REMIND, holdout=share)) == group


def test_nothing_is_compared_with_no_live_remedy():
    assert group_of(0, Settings(shadow=["remind"], holdout=0.5)) is None


def test_replicas_agree_on_every_turn_and_only_the_treated_are_edited():
    replicas, groups = [Session(**REMIND, holdout=0.5) for _ in range(3)], set()
    for number in range(12):
        dialogue, seen = opening(number), set()
        for hour, replica in enumerate(replicas):
            dialogue.system = f"You help. It is {hour} o'clock."
            sent = dialogue.copy().body()
            record = replica.send(dialogue)
            seen.add((record.group, record.remedies[0].outcome, replica.forwarded == sent))
            dialogue.user("And then?")
        assert len(seen) == 1
        groups |= seen
    assert groups == {("treated", "applied", False), ("holdout", "held-out", True)}


def test_the_lot_outlives_a_restart_and_the_loss_of_the_opening(tmp_path):
    dialogue = opening(1)
    with Store(Settings(data_dir=tmp_path)) as store:
        before = Session(store, **REMIND, holdout=0.5)
        for turn in range(5):
            before.send(dialogue, f"Answer {turn}: {filler(60, turn + 10)}")
            store.save(before.report)
            dialogue.user(filler(60, turn))
        store.flush()
        del dialogue.items[:4]
        after = Session(store, **REMIND, holdout=0.5)
        assert after.send(dialogue).conversation == before.records[0].conversation
    assert after.report.conversation.lot == before.report.conversation.lot is not None
