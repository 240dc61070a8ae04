"""Measures the tokens that `trim` saves on the recorded runs, and checks that every original can be fetched back."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from bench.corpus import Corpus, Figure, at_most, replay
from rotgauge.engine import Engine
from rotgauge.model.edits import Plan
from rotgauge.model.originals import HANDLE
from rotgauge.remedies import trim
from rotgauge.settings import Settings
from rotgauge.store import Store
from rotgauge.wire import apply_edits


def measure(corpus: Corpus) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder))
        originals: dict[str, str] = {}
        with Store(settings) as store:
            runs = [_replayed(run, settings, store, originals) for run in corpus.runs]
        with Store(settings) as store:
            whole = sum(store.original(handle) == text.encode() for handle, text in originals.items())
    sent, saved, faults = map(sum, zip(*runs, strict=True))
    shares = [run[1] / run[0] for run in runs]
    yield Figure("input tokens saved, over all turns", f"{saved:,} of {sent:,} ({saved / sent:.1%})")
    yield Figure("runs with a trimmed result", f"{sum(map(bool, shares))} of {len(runs)}")
    yield Figure("saved in a run, median and most", f"{median(shares):.1%}, {max(shares):.1%}")
    yield Figure("originals fetched back whole", f"{whole} of {len(originals)}", "all", 0 < whole == len(originals))
    yield at_most("turns that changed a message sent before", faults, 0, "d")


def _replayed(run: dict, settings: Settings, store: Store, originals: dict[str, str]) -> tuple[int, int, int]:
    """The tokens sent, those saved, and the turns that would void the cache. The edited request is counted anew."""
    engine = Engine(settings)
    sent = saved = faults = 0
    before: list[dict] = []
    for call, _ in replay(run):
        reading = engine.read(call)
        turn = engine.begin(reading).turn
        plan = trim.plan(turn, (), settings, store.originals)
        body = call.body
        if isinstance(plan, Plan) and not turn.profile.signs_prefix:
            body = apply_edits(turn, body, plan.edits)
            for edit in plan.edits:
                originals[HANDLE.search(edit.text)[0]] = turn.context.messages[edit.item].blocks[edit.block].text
        sent += reading.measure.tokens.estimated
        saved += reading.measure.tokens.estimated - engine.read(replace(call, body=body)).measure.tokens.estimated
        messages = json.loads(body)["messages"]
        faults += messages[: len(before)] != before
        before = messages
    return sent, saved, faults
