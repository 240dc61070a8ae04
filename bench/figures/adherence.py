"""Measures how well `rule-broken` agrees with the recorded verdicts of instruction-following checkers.

A reply is broken if any verdict is false. It is left out if none is false and some are unknown, or if only the strict
verdict fails it. `unchecked` on a broken reply is a miss. To list the misses and false alarms of the even records:

python -m bench.figures.adherence CORPUS [INSTRUCTION_ID_PART]
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.corpus import Corpus, Figure, answer_of, at_least, at_most, replay, request_of
from rotgauge.engine import Engine
from rotgauge.model.findings import Code
from rotgauge.settings import Settings

FLOORS = {"en": (0.92, 0.70), "ru": (0.85, 0.55)}
_RUN = {"model": "gpt-4o", "protocol": "chat"}


class ReplyResult(NamedTuple):
    """One labelled reply: the instructions that it really broke, and the warnings that rotgauge raised."""

    record: dict
    failed: list[str]
    alarms: list[str]
    is_even: bool


def failed_ids(record: dict) -> list[str] | None:
    """The instructions that the reply broke, or None if the reply is left out."""
    strict, loose = record["verdicts"], record.get("verdicts_loose") or record["verdicts"]
    if False not in strict:
        return None if None in strict else []
    return [name for name, verdict in zip(record["instruction_ids"], loose, strict=True) if verdict is False] or None


def _alarms(engine: Engine, call: object, answer: object) -> list[str]:
    findings = engine.inspect(call, answer).record.findings
    return [finding.message for finding in findings if finding.code == Code.RULE_BROKEN]


def outcomes(corpus: Corpus, form: str = "messages") -> Iterator[ReplyResult]:
    engine = Engine(Settings())
    for index, record in enumerate(corpus.lines("adherence")):
        if (failed := failed_ids(record)) is not None and record.get(form):
            call = request_of(_RUN, record[form])
            answer = answer_of(_RUN, {"role": "assistant", "content": record["response"]})
            yield ReplyResult(record, failed, _alarms(engine, call, answer), index % 2 == 0)


def _scores(group: list[ReplyResult]) -> tuple[float, float]:
    hits = sum(bool(one.failed and one.alarms) for one in group)
    alarms, broken = sum(bool(one.alarms) for one in group), sum(bool(one.failed) for one in group)
    return hits / max(alarms, 1), hits / max(broken, 1)


def measure(corpus: Corpus) -> Iterator[Figure]:
    sources = defaultdict(list)
    for outcome in outcomes(corpus):
        sources[outcome.record["source"], outcome.record["language"]].append(outcome)
    for (source, language), group in sources.items():
        yield Figure(f"{source}: replies counted, and broken", f"{len(group)}, {sum(bool(o.failed) for o in group)}")
        floors = FLOORS.get(language, FLOORS["ru"])
        for name, value, floor in zip(("precision", "recall"), _scores(group), floors, strict=True):
            yield at_least(f"{source}: {name}", value, floor, ".3f")
        for half, is_even in (("even", True), ("odd", False)):
            scores = _scores([one for one in group if one.is_even is is_even])
            yield Figure(f"{source}: precision and recall, {half} records", "{:.2f}, {:.2f}".format(*scores))
    if rewritten := list(outcomes(corpus, "system_form")):
        yield Figure(
            "rules moved to a system message: precision and recall", "{:.2f}, {:.2f}".format(*_scores(rewritten))
        )
    engines = ((run, Engine(Settings())) for run in corpus.runs)
    records = (engine.inspect(*turn).record for run, engine in engines for turn in replay(run))
    # The `actions` figures hold the breaks of a reply's shape, which are true ones, to their exact number.
    alarms = sum(rule.verdict == "broken" and rule.kind != "reply-shape" for own in records for rule in own.users_rules)
    yield at_most("real runs: broken rules, those on a reply's shape aside", alarms, 0, "d")


def main() -> None:
    parser = argparse.ArgumentParser(description="Lists the misses and false alarms of the even records.")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("instruction", nargs="?", default="", help="only instruction ids that hold this text")
    parser.add_argument("--system-form", action="store_true", help="with the rules moved to a system message")
    arguments = parser.parse_args()
    form = "system_form" if arguments.system_form else "messages"
    missed: Counter[str] = Counter()
    for record, failed, alarms, is_even in outcomes(Corpus(arguments.corpus), form):
        ids = failed or record["instruction_ids"]
        if is_even and bool(failed) != bool(alarms) and any(arguments.instruction in name for name in ids):
            missed.update(failed)
            print("MISS" if failed else "FALSE ALARM", record["id"], *(failed or alarms))
            print("   ", repr(" | ".join(message["content"] for message in record[form])[:700]))
    for name, count in missed.most_common():
        print(f"{count:4} missed: {name}")


if __name__ == "__main__":
    main()
