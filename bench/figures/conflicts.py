"""Measures the conflicts found in labelled pairs, and the false alarms in real prompts and runs.

    python -m bench.figures.conflicts CORPUS {alarms,misses,real} [--source NAME] [--half {even,odd}]

lists the false alarms, the misses, or every conflict in the real prompts and runs. Phrasings are developed on the
even records, so the odd ones show how well they carry over.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.corpus import Corpus, Figure, at_least, at_most, replay
from rotgauge.engine import Engine
from rotgauge.model.call import Call
from rotgauge.model.context import Api
from rotgauge.model.rules import Conflict
from rotgauge.settings import Settings

RECALL = {"verih": 0.45, "manyih": 0.7, "arbiter": 0.4}
HALVES = ("even", "odd")


class RecordResult(NamedTuple):
    """One labelled record, with the conflicts that rotgauge found in it."""

    record: dict
    half: str
    conflicts: tuple[Conflict, ...]


def measure(corpus: Corpus) -> Iterator[Figure]:
    outcomes = list(_outcomes(corpus))
    for source in dict.fromkeys(outcome.record["source"] for outcome in outcomes):
        own = [outcome for outcome in outcomes if outcome.record["source"] == source]
        hits, alarms, positives = _tally(own)
        if not positives:
            yield at_most(f"{source}: share flagged, of {len(own)}", alarms / len(own), 0.01, ".3f")
            continue
        if source == "verih":
            yield at_least(f"{source}: precision", hits / max(hits + alarms, 1), 0.95, ".3f")
        else:
            yield at_most(f"{source}: false alarms, of {len(own) - positives}", alarms, 3, "d")
        yield at_least(f"{source}: recall, of {positives}", hits / positives, RECALL.get(source, 0), ".3f")
        for half in HALVES:
            hits, alarms, positives = _tally([outcome for outcome in own if outcome.half == half])
            yield Figure(f"{source}, {half} records: found/conflicts, false alarms", f"{hits}/{positives}, {alarms}")
    # The corpus does not label these, so each one counts as false.
    name = f"distinct conflicts in {len(corpus.lines('prompts'))} real prompts and {len(corpus.runs)} runs"
    yield at_most(name, len(_real(corpus)), 2, "d")


def _tally(outcomes: list[RecordResult]) -> tuple[int, int, int]:
    """Counts the conflicts found, the false alarms, and the labelled conflicts."""
    flagged = [outcome.record["conflict"] for outcome in outcomes if outcome.conflicts]
    return sum(flagged), len(flagged) - sum(flagged), sum(outcome.record["conflict"] for outcome in outcomes)


def _conflicts(engine: Engine, call: Call) -> tuple[Conflict, ...]:
    return engine.begin(engine.read(call)).turn.rulebook.conflicts


def _chat(messages: list[dict]) -> Call:
    return Call(api=Api.CHAT, body=json.dumps({"model": "gpt-4o", "messages": messages}).encode())


def _outcomes(corpus: Corpus, source: str | None = None) -> Iterator[RecordResult]:
    engine = Engine(Settings())
    for index, record in enumerate(corpus.lines("conflicts")):
        if source in (None, record["source"]):
            yield RecordResult(record, HALVES[index % 2], _conflicts(engine, _chat(record["messages"])))


def _real(corpus: Corpus) -> list[tuple[str, Conflict]]:
    """Yields each conflict in the real prompts and runs once, with where it was first seen."""
    calls = [(p["id"], [_chat([{"role": "system", "content": p["text"]}])]) for p in corpus.lines("prompts")]
    found = {}
    engine = Engine(Settings())
    for name, turns in (*calls, *((run["id"], (call for call, _ in replay(run))) for run in corpus.runs)):
        for conflict in (conflict for call in turns for conflict in _conflicts(engine, call)):
            found.setdefault(frozenset((conflict.earlier.text, conflict.later.text)), (name, conflict))
    return list(found.values())


def _show(name: str, conflicts: tuple[Conflict, ...]) -> None:
    print(name)
    for rule in (rule for conflict in conflicts for rule in (conflict.earlier, conflict.later)):
        print(f"  {rule.layer}: {rule.text}\n      {rule.constraint}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("what", choices=("alarms", "misses", "real"))
    parser.add_argument("--source")
    parser.add_argument("--half", choices=HALVES, default="even")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.corpus)
    if arguments.what == "real":
        for name, conflict in _real(corpus):
            _show(name, (conflict,))
        return
    wanted = arguments.what == "misses"
    for record, half, conflicts in _outcomes(corpus, arguments.source):
        if half == arguments.half and record["conflict"] == wanted and bool(conflicts) != wanted:
            _show(f"{record['id']} ({record['kind']})", conflicts)
            for message in record["messages"] if wanted else ():
                text = message["content"]
                print(f"  {message['role']}: {text if len(text) <= 700 else f'{text[:400]} … {text[-300:]}'!r}")


if __name__ == "__main__":
    main()
