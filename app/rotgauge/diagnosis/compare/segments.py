"""Sums a conversation's turns for each prompt version and model, so that a comparison reads no turn records."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from rotgauge.model.findings import Severity
from rotgauge.model.prompt import Sentence
from rotgauge.model.record import TurnRecord
from rotgauge.model.rules import Verdict

_MOST_RULES = 200


class RuleCount(Struct, array_like=True, gc=False):
    """One rule's verdicts in a segment."""

    kind: str
    text: str | None
    kept: int = 0
    broken: int = 0


class Segment(Struct, kw_only=True, omit_defaults=True):
    """The turns of one conversation that share a prompt version and a model. It is stored: new fields need defaults."""

    conversation: str
    agent: str
    model: str
    prompt_version: str | None
    started: float
    turns: int = 0
    tokens: int = 0
    """The sum of its turns' context sizes."""
    peak_tokens: int = 0
    priced_turns: int = 0
    usd: float = 0.0
    rules: dict[str, RuleCount] = {}
    """The user's rules that were tested, by id."""
    warned: set[str] = set()
    """The codes of its warnings and errors."""

    @property
    def key(self) -> tuple[str, str | None, str]:
        return self.conversation, self.prompt_version, self.model

    def add(self, record: TurnRecord) -> None:
        size = min(record.tokens.size(record.partial), 2**40)  # an upstream may report any number
        self.turns += 1
        self.tokens += size
        self.peak_tokens = max(self.peak_tokens, size)
        if record.cost:
            self.priced_turns += 1
            self.usd += record.cost.usd
        self.warned.update(found.code.value for found in record.findings if found.severity is not Severity.INFO)
        for rule in record.users_rules:
            if rule.verdict is Verdict.UNCHECKED or rule.muted:
                continue
            if rule.id in self.rules or len(self.rules) < _MOST_RULES:
                count = self.rules.setdefault(rule.id, RuleCount(rule.kind, rule.text or rule.name))
                count.kept += rule.verdict is Verdict.KEPT
                count.broken += rule.verdict is Verdict.BROKEN


class Segments:
    """Groups turn records into segments, and holds the instructions of each prompt version."""

    def __init__(self, known: Sequence[Segment] = ()) -> None:
        self._segments = {segment.key: segment for segment in known}
        self.instructions: dict[str, Sequence[Sentence]] = {}
        self.is_capped = False
        """Older conversations matched too, and were left out."""

    def __iter__(self) -> Iterator[Segment]:
        return iter(self._segments.values())

    def add(self, record: TurnRecord, instructions: Sequence[Sentence] | None = None) -> Segment:
        version = record.prompt_version
        key = (record.conversation, version, record.model)
        if key not in self._segments:
            self._segments[key] = Segment(
                conversation=record.conversation,
                agent=record.agent,
                model=record.model,
                prompt_version=version,
                started=record.time,
            )
        self._segments[key].add(record)
        if version and instructions is not None:
            self.instructions.setdefault(version, instructions)
        return self._segments[key]


def commonest(segments: Iterable[Segment], field: str) -> list[str]:
    """The values of one field, those with the most turns first."""
    counts = Counter[str]()
    for segment in segments:
        if name := getattr(segment, field):
            counts[name] += segment.turns
    return [name for name, _ in counts.most_common()]
