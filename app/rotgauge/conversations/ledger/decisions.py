"""Finds the sentences in which a user or the assistant settles a value, and the ids that a user gives."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import regex
from msgspec import Struct

from rotgauge.catalogue import clients
from rotgauge.conversations.ledger.words import LEXICON, clauses, terms
from rotgauge.model.context import Message, Role
from rotgauge.model.ledger import Topic
from rotgauge.model.rules import Origin
from rotgauge.text.caching import short_cache
from rotgauge.text.caseless import Caseless

_LONGEST_SENTENCE = 300
_SPOKEN = 1500
"""A longer message is mostly pasted material, where a plain statement is not the user's own."""
_EDGE = 4000
_LONG = 100_000
_MOST_IDS = 3
"""More in one message are data."""
_MOST = 20
_MOST_TERMS = 8
_PATTERN_SECONDS = 0.1


def _phrases(name: str) -> str:
    return f"(?i:{'|'.join(LEXICON[name])})"


def _words(name: str) -> str:
    return f"(?i:{'|'.join(' '.join(LEXICON[name]).split())})"


def _any_phrase(*names: str) -> Caseless:
    """For a text that starts with a space."""
    return Caseless(rf"\W(?:{'|'.join(phrase for name in names for phrase in LEXICON[name])}) ")


_LEAD = r"(?:[^,:]{1,40}[,:] )?(?i:(?:so|and|ok|okay|please|now|then|note that|remember that) )*"
_SUBJECT = r"(?P<about>(?:[^\W\d][\w'’-]* ){1,5}?)"
_CODE = r"(?!(?:JSON|XML|YAML|README|PR|CI|API|URL|HTML|CSS|SQL|PDF|CSV)\b)[A-Z]{3,4}"
_MEASURED = re.compile(rf"{_LEAD}{_SUBJECT}{_phrases('measured')} (?P<value>{_CODE}|{_words('units')})(?![\w-]|\.\w)")
_MEASURED_BY_ANY = re.compile(rf"{_LEAD}{_SUBJECT}{_phrases('measured')} (?P<value>\w+)$")
_EQUALS = re.compile(rf"{_LEAD}{_SUBJECT}{_phrases('equals')} (?P<value>(?:[^,]|,(?=\d)){{1,60}})(?:, .*)?$")
_SETTLES = re.compile(rf"(?<!\w){_phrases('settles')} (?P<value>.+)")
_CHOOSES = re.compile(rf"{_LEAD}{_phrases('chooses')} (?P<value>.+)")
_MAY_SETTLE = _any_phrase("settles", "measured")
_MAY_STATE = _any_phrase("settles", "measured", "equals", "chooses")
_INSTEAD = re.compile(rf"{_phrases('instead')}\b")
_PURPOSE = re.compile(rf" {_words('purpose')} ")
_REASON = re.compile(rf",? {_words('reason')} ")
_UNSETTLED = re.compile(rf"\b{_words('unsettled')}\b|n['’]t\b|\?")
_OBSERVED = re.compile(rf"\b{_words('observed')} $")
_NAME = re.compile(r"`[^`]+`|\"[^\"]+\"|[„«“][^”»]+[”»]|[\w./-]*(?:\d|[^\W\d]_\w|[A-ZА-ЯŁŚŻŹĆ])[\w./-]*")
_ID = re.compile(
    r"(?<![\w/.=-])(?:(?P<uuid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"|(?!(?:ISO|RFC|SHA|UTF|AES|PEP|GPT|RSA|IEEE)\b)(?P<prefix>[A-Z]{1,8}-|[a-z]{2,5}_|#(?=[1-9]\d+\b))"
    r"(?=[A-Za-z-]{0,12}\d{3})[A-Za-z0-9]{2,32}(?:-[A-Z0-9]{1,12}){0,3})(?![\w/-])"
)
_PART_OF_ID = re.compile(r"\d{3}|-[0-9a-f]{4}-")
_NOT_SPOKEN = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.M)
_BINDS = re.compile(rf"\b{_words('binds')}\b")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)])\s+|\*\*")


class Settled(Struct, frozen=True):
    """A decision or an id in a message. The fields are those of a `Note`."""

    topic: Topic
    text: str
    values: tuple[int, ...]
    about: tuple[int, ...] = ()
    distinct: bool = True
    rejects: tuple[int, ...] = ()
    """The values that it is chosen over."""


def binds(sentence: str) -> bool:
    """The sentence is worded as a rule, and is no mere objection such as "no, not that one"."""
    return _BINDS.search(sentence) is not None


def own_words(message: Message) -> str:
    """What a user or the assistant wrote in a message, without code, quotations, a client's notes and rule files."""
    if message.role not in (Role.USER, Role.ASSISTANT):
        return ""
    pieces = [passage.text for passage in clients.passages(message) if passage.origin is Origin.OWN]
    text = "".join(piece if piece[-1].isspace() else f"{piece}\n" for piece in pieces)
    text = text if message.role is Role.USER else message.text
    if len(text) > _LONG:
        # Unlike `re`, this lets other threads run meanwhile.
        text = regex.sub(_NOT_SPOKEN.pattern, "", text, flags=regex.DOTALL | regex.M, concurrent=True)
    elif ">" in text or "```" in text:
        text = _NOT_SPOKEN.sub("", text)
    return text.strip()


def spoken(message: Message) -> str:
    """The message's `own_words`, without the middle of a long message."""
    text = own_words(message)
    return text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}"


def settled_in(message: Message) -> tuple[Settled, ...]:
    """The decisions and ids in a message. Use it through `Message.fact`."""
    text = spoken(message)
    if not text:
        return ()
    return _settled(text, is_user=True) if message.role is Role.USER else _settled_by_model(text)


@short_cache(256, _EDGE)  # a reply comes back in the next request, as another message
def _settled_by_model(text: str) -> tuple[Settled, ...]:
    return _settled(text, is_user=False)


def _settled(text: str, *, is_user: bool) -> tuple[Settled, ...]:
    is_plain = is_user and len(text) <= _SPOKEN
    unmarked = text.replace("**", "")
    may_decide, may_name = _may_decide(unmarked, is_plain), is_plain and _PART_OF_ID.search(unmarked)
    if not (may_decide or may_name):
        return ()
    said = [_BULLET.sub("", sentence) for sentence in clauses(text) if len(sentence) <= _LONGEST_SENTENCE]
    decisions = [decision for sentence in said if may_decide and (decision := _decision(sentence, is_plain))]
    decided = {decision.text for decision in decisions}
    ids = list(_ids([sentence for sentence in said if sentence not in decided])) if may_name else []
    return (*decisions[:_MOST], *(ids if len(ids) <= _MOST_IDS else ()))


def matching(message: Message, patterns: Sequence[str]) -> Iterator[Settled]:
    """The lines that match a configured pattern. Its groups `subject` and `value` say which words are which."""
    for line in spoken(message).splitlines():
        for pattern in patterns:
            with suppress(TimeoutError):
                if match := regex.search(pattern, line, timeout=_PATTERN_SECONDS):
                    groups = match.groupdict()
                    value = groups.get("value") or line[match.end() :].strip() or line
                    known = None if groups.get("value") else _decision(value, is_plain=True)
                    values, about = (known.values, known.about) if known else (_values(value), ())
                    yield Settled(Topic.DECISION, line.strip(), values, terms(groups.get("subject") or "") or about)
                    break


def _may_decide(text: str, is_plain: bool) -> bool:
    """Without one of certain phrases a text settles nothing, and most have none."""
    return (_MAY_STATE if is_plain else _MAY_SETTLE).search(f" {text}") is not None


def _decision(sentence: str, is_plain: bool) -> Settled | None:
    """The decision in a sentence. With `is_plain`, for a user's short message, a bare statement counts too."""
    if not _may_decide(sentence, is_plain):
        return None
    chosen, *others = _INSTEAD.split(_REASON.split(sentence.rstrip(".!; "))[0], maxsplit=1)
    cue = _SETTLES.search(chosen)
    claim = cue["value"] if cue else chosen
    if sentence.endswith(("?", ":")) or _UNSETTLED.search(chosen[: cue.start()] if cue else chosen):
        return None
    rejects = terms(others[0]) if others else ()
    # After words that settle something, the unit need not be a known one.
    match = _MEASURED.match(claim) or (_MEASURED_BY_ANY.match(claim) if cue else None)
    match = match or (_EQUALS.match(claim) if cue or is_plain else None)
    # In Polish "to" means "is", and in English it follows a verb's long object.
    if match and match["about"].count(" ") > 2 and claim.startswith("to ", match.end("about")):
        match = None
    if match and not _OBSERVED.search(match["about"]):
        about, value = match["about"], match["value"]
        is_short = len(value.split()) <= 3 and _NAME.search(value) is not None
        if not (cue or is_short or match.re is _MEASURED) or not terms(about):
            return None
    elif choice := cue or (_CHOOSES.match(chosen) if is_plain else None):
        value, about = [*_PURPOSE.split(choice["value"], maxsplit=1), ""][:2]
        # "Use grep to find it" is about one step.
        if not cue and not (_NAME.search(value) and len(value.split()) <= 3):
            return None
    else:
        return None
    values = _values(value)
    distinct = any(map(str.isalpha, value)) or sum(map(str.isdigit, value)) >= 4
    return Settled(Topic.DECISION, sentence, values, terms(about), distinct, rejects) if values else None


def _values(text: str) -> tuple[int, ...]:
    """Its names and numbers, or all its words if it has none."""
    return (terms(" ".join(_NAME.findall(text))) or terms(text))[:_MOST_TERMS]


def _ids(said: list[str]) -> Iterator[Settled]:
    for sentence in said:
        for match in _ID.finditer(sentence):
            prefix = match["prefix"] or ""
            values = terms(match[0].removeprefix(prefix))
            yield Settled(Topic.ID, sentence, values, terms(f"id{prefix.strip('-_#')}"))
