"""Fits the sentence patterns ("frames") of `data/frames.toml` to one sentence, and gives its rules about actions."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from rotgauge.model.action_rules import ActionRule, ReplyShape
from rotgauge.model.actions import Action
from rotgauge.rules.actions.clauses import FittedFrame
from rotgauge.rules.actions.literals import Slotted, with_joints
from rotgauge.rules.actions.tables import constraint_of
from rotgauge.rules.actions.vocabulary import SLOT, compiled, data, with_lists, word
from rotgauge.rules.grammar.lexicon import language_of

_ASIDE = re.compile(r" ?\(([^()]*)\)")
_KEY_WORDS = (
    "never",
    "before",
    "after",
    "instead_of",
    "ask",
    "if_asked",
    "unasked",
    "edit",
    "delete",
    "read",
    "banned",
)
_INLINE_ASIDES = (
    (r" \(({instead_of} [^()]*)\)", r", \1"),  # use `a` (not `b`)
    (r"<step> \((<command>)\)", r"\1"),  # run the linter (`make lint`)
    (
        r"((?<!\w){never} [^;:(]*\w) \((?:e\.g\.,? )?({slot}(?:{joint}{slot})*)(?:,? etc\.?|, \.\.\.)?\)",
        r"\1 such as \2",
    ),
)
# A colon before a literal begins a list, as in "generated files: `a`, `b`".
_BREAK = r"; | ?[—–] ?| (?:--?|\|) |, e\.g\.,? |: (?!{slot}(?:[,.]|$| {and} ))|,(?: {and})? (?={slot} {instead_of} )"
_WEAK_BREAK = r"(?:,|,? (?:{and}|but|so)) (?={never} )|: "
_DENIAL = r"(?<![\w'])(?:{negation}|{example}|{exception}|if)(?![\w'])[^,;:.]*$"


class Found(Struct):
    """The rules and commands that one sentence states. It is cached, so it must not be changed."""

    constraints: list[ActionRule | ReplyShape] = []
    orders: list[Action] = []
    """Commands that it asks for, with which a ban may conflict."""
    also_replies: bool = False
    """It may be meant for the text of replies too, as "No emoji" is."""


@lru_cache(4096)
def read_sentence(sentence: str, about: str = "", own_programs: frozenset[str] = frozenset()) -> Found:
    """`about` is what stands above and before it, which may show that it is about commit messages."""
    language = language_of(sentence.lower())
    common = list(_common_rules(sentence, about, language))
    found = Found(common.copy())
    slotted = Slotted(sentence, own_programs)
    label = f"{about} {sentence.partition(':')[0] if ':' in sentence[:30] else ''}"
    in_commit = bool(word("commit").search(label)) and not word("before").search(label)
    for text, frame, fit in _clauses(slotted.text, language) if SLOT.search(slotted.text) else ():
        if fit:
            groups = {key.rstrip("0"): slotted.literals(own) for key, own in fit.groupdict().items() if own}
            clause = FittedFrame(frame, groups, sentence, in_commit)
            # A common rule knows more ways to give what is required, as `git commit -s` for a sign-off.
            if (rule := clause.rule()) and not (rule.must and common):
                found.constraints.append(rule)
            found.orders += clause.orders
            found.also_replies |= clause.also_replies
        elif word("exception").search(text):
            return Found()
        elif word("condition").search(text):
            break
    return found


def _clauses(text: str, language: str) -> Iterator[tuple[str, dict[str, Any], re.Match[str] | None]]:
    """The clauses in order, and then those in brackets, each with the frame that fits it."""
    for aside, inline in _INLINE_ASIDES:
        text = compiled(aside, language).sub(inline, text)
    for piece in (_ASIDE.sub("", text), *_ASIDE.findall(text)):
        for clause in compiled(_BREAK, language).split(piece):
            # "Use uv, never pip" is one clause, and "Keep it short, never use `eval`" is two.
            whole = _fitted(clause, language)
            parts = [] if whole[2] else compiled(_WEAK_BREAK, language).split(clause)
            yield from [_fitted(part, language) for part in parts] if len(parts) > 1 else [whole]


def _fitted(clause: str, language: str) -> tuple[str, dict[str, Any], re.Match[str] | None]:
    clause = clause.strip(" .!:")
    if SLOT.search(clause):
        present = {key for key in _KEY_WORDS if compiled(rf"(?<!\w){{{key}}}(?!\w)", language).search(clause)}
        clause = with_joints(clause, language)
        # A frame is compiled only once a clause has its key words.
        for frame, says, needed in _frames():
            if needed <= present and (fit := compiled(says, language).fullmatch(clause)):
                return clause, frame, fit
    return clause, {}, None


@cache
def _frames() -> list[tuple[dict[str, Any], str, set[str]]]:
    """Each wording of each frame, with the key words that it cannot fit without."""
    return [
        (frame, says, {key for key in _KEY_WORDS if re.search(rf"(?<![|:])\{{{key}\}}(?![|?])", says)})
        for frame in data("frames")["frames"]
        for says in frame["says"]
    ]


def _common_rules(sentence: str, about: str, language: str) -> Iterator[ActionRule | ReplyShape]:
    text = sentence.replace("*", "").replace("’", "'").lower()
    for frame in data("frames")["common"]:
        if not any(key in text for key in frame["keys"]):
            continue
        fit = next(filter(None, (compiled(rf"(?<!\w){says}", language).search(text) for says in frame["says"])), None)
        if not fit or ("about" in frame and not word(frame["about"]).search(f"{about} {text}")):
            continue
        if not (compiled(_DENIAL, language).search(text, 0, fit.start()) or word("exception").search(text, fit.end())):
            table = msgspec.json.encode(frame["rule"]).replace(b"NUMBER", fit.groupdict().get("number", "").encode())
            yield constraint_of(with_lists(msgspec.json.decode(table), f"{about} {text}"))[1]
