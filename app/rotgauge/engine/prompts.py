"""Gives a turn its `prompt_version`, and lists the sentences behind that version for the store.

The standing instructions are the system and developer messages and the project's rule files that come before the first
reply. A client's own text, skills, summaries, retrieved documents, and dates and the like are left out.
"""

import re
import tomllib
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from importlib.resources import files

from cachetools import LRUCache
from msgspec import Struct

from rotgauge import privacy
from rotgauge.catalogue import clients, markers
from rotgauge.conversations.documents import document_spans, documents_in
from rotgauge.model.context import Message, Role
from rotgauge.model.hashing import combine, digest
from rotgauge.model.layout import short
from rotgauge.model.prompt import Sentence
from rotgauge.model.record import Capture
from rotgauge.model.rules import Origin
from rotgauge.model.turn import Turn
from rotgauge.text import sentences
from rotgauge.text.caching import short_cache
from rotgauge.text.caseless import Caseless

MOST_SENTENCES = 2000
"""Of one version in the store. The version itself covers them all."""
_OPENING = 16
"""Instructions are looked for in this many messages."""
_INSTRUCTING = (Role.SYSTEM, Role.DEVELOPER)
_SKILL = re.compile(r"\bskills[/\\](?![^\n]*(?:CLAUDE|AGENTS)\.md$)|SKILL\.md$")
_BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+")
_MARKUP = re.compile(r"[\W_]+")


class _Instructions(Struct, frozen=True):
    key: int
    text: str


def version_of(turn: Turn) -> str | None:
    """Eight hexadecimal digits. None if the instructions may be in history that only the provider holds."""
    keys = [found.key for found in _instructions(turn)]
    return f"{short(combine(*keys)):08x}" if keys or not turn.partial else None


class SentenceLister:
    """Lists the sentences of a turn's instructions, once for each version."""

    def __init__(self) -> None:
        self._listed: LRUCache[Hashable, tuple[Sentence, ...]] = LRUCache(256)

    def of(
        self, turn: Turn, capture: Capture, secrets: Sequence[str], quote: Callable[[str], str | None]
    ) -> tuple[Sentence, ...]:
        """At `evidence`, only sentences that are rules keep their text. `quote` masks, and obeys the capture level."""
        found = list(_instructions(turn))
        # Callers share a list, unless one's own credential is in the text.
        parts = [(part.key, *[secret for secret in secrets if secret in part.text]) for part in found]
        key = (capture, bool(turn.rulebook.rules), *parts)  # a skimmed turn has no rules
        if key not in self._listed:
            # Masking comes first, since a secret can span several lines.
            lines = [_BULLET.sub("", line) for part in found for line in privacy.mask(part.text, secrets).splitlines()]
            texts = [text for line in lines for text in sentences.split(line) if text.strip()][:MOST_SENTENCES]
            rules = "\n".join({_letters(rule.text) for rule in turn.rulebook.rules})
            self._listed[key] = tuple(
                Sentence(short(_key(text)), quote(text) if capture is Capture.FULL or letters in rules else None)
                for text in texts
                if (letters := _letters(text))
            )
        return self._listed[key]


def _instructions(turn: Turn) -> Iterator[_Instructions]:
    for entry in turn.entries[:_OPENING]:
        if entry.message.role is Role.ASSISTANT:
            return
        if found := entry.message.fact(_instructions_in):
            yield found


def _instructions_in(message: Message) -> _Instructions | None:
    texts = []
    for passage in clients.passages(message):
        text = passage.text
        if passage.origin is Origin.PROJECT and not _SKILL.search(passage.path or ""):
            texts.append(text)
        elif passage.origin is Origin.OWN and message.role in _INSTRUCTING:
            if summary := markers.find(text, markers.Meaning.COMPACTED):
                text = text.partition(summary.text)[0]
            for start, end, _ in reversed(list(document_spans(text))) if message.fact(documents_in) else ():
                text = text[:start] + text[end:]
            texts.append(text)
    text = "\n".join(texts)
    return _Instructions(_key(text), text) if text.strip() else None


def _key(text: str) -> int:
    """A hash that ignores spacing and volatile values. Capitals count, since they stress a rule."""
    return digest(" ".join(filter(None, map(_steady, filter(None, text.splitlines())))))


@short_cache(4096)
def _steady(line: str) -> str:
    """It is cached, since a prompt with a clock in it is a new message on every turn."""
    return _volatile().sub(lambda *_: "#", " ".join(line.split()))


def _letters(text: str) -> str:
    return _MARKUP.sub("", text)


@cache
def _volatile() -> Caseless:
    data = tomllib.loads(files("rotgauge.catalogue").joinpath("data/volatile.toml").read_text(encoding="utf-8"))
    pattern = "|".join(data["patterns"])
    for name in ("month", "weekday"):
        pattern = pattern.replace(f"{{{name}}}", f"(?:{'|'.join(data[name])})")
    return Caseless(rf"\b(?=\w)(?:{pattern})")
