"""Faults that users of agents reported in public, each reduced to a few turns, and each with a healthy twin.

They are in `cases/reports` beside the corpus. A case is found if it warns at its turn, or within its slack, and not
before. Without that folder nothing is measured.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from bench.corpus import Corpus, Figure, at_most
from rotgauge import Inspector

NEED_THE_JUDGE = ("cancelled-plan-resumed", "summary-leaks-no-tools")


def measure(corpus: Corpus) -> Iterator[Figure]:
    folder = corpus.folder.resolve().parent / "cases" / "reports"
    if not folder.is_dir():
        yield Figure(f"not measured: there is no {folder}", "")
        return
    cases = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    missed, noisy = [], []
    for case in cases:
        name, due = case["name"], case["turn"]
        first = min(_warned_turns(folder / f"{name}.jsonl"), default=0)
        if not due <= first <= due + case["slack"]:
            missed.append(name)
            yield Figure(f"missed: {name}, due at turn {due}", f"turn {first}" if first else "never")
        if turns := _warned_turns(folder / f"{name}.healthy.jsonl"):
            noisy.append(name)
            yield Figure(f"warned of: the twin of {name}", f"turn {turns[0]}")
    yield Figure("cases found at their turn", f"{len(cases) - len(missed)} of {len(cases)}")
    yield at_most("cases missed that need no judge", len(set(missed).difference(NEED_THE_JUDGE)), 0, "d")
    yield at_most("healthy twins that are warned of", len(noisy), 0, "d")


def _warned_turns(path: Path) -> list[int]:
    inspector = Inspector()
    records = map(inspector.inspect, path.read_text(encoding="utf-8").splitlines())
    return [n for n, record in enumerate(records, 1) if any(one["severity"] != "info" for one in record["findings"])]
