"""Checks that the recorded runs, interleaved turn by turn with no ids, are linked into one conversation each.

A run that goes on from another after a compaction joins it.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile, zip_longest

from bench.corpus import Corpus, Figure, at_most, replay
from rotgauge.engine import Engine
from rotgauge.model.findings import Code
from rotgauge.settings import Settings

COMPACTED = "pi-compaction-1"
CONTINUES_ANOTHER = "pi-compaction-2"


def measure(corpus: Corpus) -> Iterator[Figure]:
    yield from _interleaved(corpus)
    yield _joined(corpus)


def _joined(corpus: Corpus) -> Figure:
    runs = {run["id"]: run for run in corpus.runs}
    engine = Engine(Settings())
    *_, before = (engine.inspect(*turn).record for turn in replay(runs[COMPACTED]))
    # The second run opens with the summary and the kept tail, whose replies were made in the first.
    second = runs[CONTINUES_ANOTHER]
    old = runs[COMPACTED]["messages"]
    kept = sum(message["role"] == "assistant" for message in takewhile(old.__contains__, second["messages"][1:]))
    after = [engine.inspect(*turn).record for turn in list(replay(second))[kept:]]
    joined = {record.conversation for record in after} == {before.conversation}
    compacted = [record.turn for record in after if any(f.code is Code.HISTORY_COMPACTED for f in record.findings)]
    value = f"{'joined' if joined else 'apart'}, compacted at turns {compacted}"
    target = f"joined, compacted at turns {[before.turn + 1]}"
    return Figure(f"{CONTINUES_ANOTHER} after {COMPACTED}", value, target, value == target)


def _interleaved(corpus: Corpus) -> Iterator[Figure]:
    runs = [run for run in corpus.runs if run["id"] != CONTINUES_ANOTHER]
    for with_replies, how in ((True, "with replies"), (False, "requests alone")):
        engine = Engine(Settings())
        conversations_of, runs_in = defaultdict(set), defaultdict(set)
        for turns in zip_longest(*map(replay, runs)):
            for run, turn in zip(runs, turns, strict=True):
                if turn:
                    call, answer = turn
                    conversation = engine.inspect(call, answer if with_replies else None).record.conversation
                    conversations_of[run["id"]].add(conversation)
                    runs_in[conversation].add(run["id"])
        yield Figure(f"conversations, {how}", str(len(runs_in)), str(len(runs)), len(runs_in) == len(runs))
        yield at_most(f"runs split, {how}", sum(len(ids) > 1 for ids in conversations_of.values()), 0, "d")
        yield at_most(f"conversations merged, {how}", sum(len(ids) > 1 for ids in runs_in.values()), 0, "d")
