"""Reads and tests rules on punctuation, emoji, and marks around the whole reply."""

import re
from collections.abc import Iterator
from typing import cast

from rotgauge.model.rules import Constraint, Format
from rotgauge.rules import syntax
from rotgauge.rules.grammar import Clause, Scope
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, broken, conflict_if, unchecked
from rotgauge.rules.kinds.wording.base import (
    SOME,
    CountingKind,
    WordingKind,
    bounds_of,
    forbids,
    governor,
    is_open_after,
    places,
    plural,
    prose_of,
    verify_count,
)
from rotgauge.rules.kinds.wording.constraints import Emoji, Mark, Punctuation, Wrapped
from rotgauge.rules.reply_text import ReplyText

_QUOTES = '"“”„«»'
_MARKS: dict[Mark, tuple[str, str]] = {
    "comma": ("comma", "[,，、،]"),
    "exclamation": ("exclamation mark", r"[!！](?![\[=])"),
    "question": ("question mark", "[?？]"),
    "period": ("full stop", r"(?<![\d.])[.。](?![\w.])"),
    "semicolon": ("semicolon", "[;；]"),
    "colon": ("colon", r"[:：](?![\d/-])"),
    "dash": ("dash", r"—|(?<!\d)–|(?<=\w) --? (?=\w)"),
    "em-dash": ("em dash", "—"),
    "en-dash": ("en dash", "–"),
    "hyphen": ("hyphen", r"(?<=\w)-(?=\w)"),
    "ellipsis": ("ellipsis mark", r"…|(?<!\.)\.{3}"),
    "quotation": ("quotation mark", f"[{_QUOTES}]"),
    "apostrophe": ("apostrophe", r"(?<=\w)['’](?=\w)"),
    "parenthesis": ("bracketed aside", r"(?<!\])\("),
    "hashtag": ("hashtag", r"(?<![\w#&])#[^\W\d]"),
    "digit": ("digit", r"\d"),
    "any": ("punctuation mark", f"[,.!?;:…—()，。！？{_QUOTES}]"),
}
_PATTERNS = {mark: re.compile(pattern) for mark, (_, pattern) in _MARKS.items()}
_WIDER = {"dash": ("em-dash", "en-dash"), "any": tuple(set(_MARKS) - {"digit", "hashtag", "hyphen", "apostrophe"})}
_ALSO_IN_CODE = ("semicolon", "quotation", "parenthesis", "colon", "hyphen", "apostrophe", "digit")
# Signs that are drawn as pictures by default, and any other that asks to be. A joined sequence is one emoji.
_PICTURE = (
    "(?:[\U0001f1e6-\U0001f1ff]{2}|[\U0001f300-\U0001f64f\U0001f680-\U0001f6ff\U0001f7e0-\U0001f7f0\U0001f90c-\U0001f9ff"
    "\U0001fa70-\U0001faff\U0001f191-\U0001f19a⌚⌛⏩-⏬⏰⏳☔☕♈-♓♿⚓⚡⚪⚫⚽⚾⛄⛅⛔⛪⛲⛳⛵⛺⛽✅✊✋✨❌❎❓-❕❗❤➕-➗⬛⬜⭐⭕]\ufe0f?|.\ufe0f)"
    "[\U0001f3fb-\U0001f3ff]?"
)
_EMOJI = re.compile(f"{_PICTURE}(?:\u200d{_PICTURE}){{0,6}}")
_TAG = re.compile(r"[`\"']?<([\w-]{1,40})>")


class PunctuationKind(CountingKind[Punctuation]):
    """Kind `punctuation`, as in "use at most one exclamation mark"."""

    name = "punctuation"
    cues = frozenset({"sign"})

    def read(self, clause: Clause) -> Iterator[Punctuation]:
        for at in places(clause, "sign"):
            mark = cast(Mark, clause.tokens[at].under("sign"))
            forbidden = forbids(clause, at, at)
            if forbidden is None or _wraps(clause, at) or not (bounds := bounds_of(clause, at, at, forbidden)):
                continue
            # "Answer in digits" and "use double quotes" say how to write a thing, should it come up.
            if bounds != SOME or mark in ("comma", "exclamation", "hashtag", "any"):
                yield Punctuation(mark, least=bounds.least, most=bounds.most)

    def count(self, constraint: Punctuation, text: str) -> int:
        return len(_PATTERNS[constraint.mark].findall(text))

    def is_same_thing(self, constraint: Punctuation, other: Punctuation) -> bool:
        return other.mark == constraint.mark or other.mark in _WIDER.get(constraint.mark, ())

    def verify(self, constraint: Punctuation, reply: ReplyText) -> Result:
        if reply.is_enforced_json or syntax.is_json(reply.unfenced):
            return unchecked("JSON has punctuation of its own")
        found = self.count(constraint, prose_of(reply))
        result = verify_count(constraint, found, plural(found, _MARKS[constraint.mark][0]))
        if result == KEPT:
            return KEPT
        if constraint.mark in _ALSO_IN_CODE and (reply.code_blocks or reply.context.toolbox.tools):
            return unchecked("the rule may be about code")
        if constraint.least is None and constraint.most is None and constraint.mark in ("comma", "any"):
            return unchecked("the reply may have had no place for the mark")
        return result


class EmojiKind(CountingKind[Emoji]):
    """Kind `emoji`, as in "no emoji"."""

    name = "emoji"
    cues = frozenset({"emoji"})

    def read(self, clause: Clause) -> Iterator[Emoji]:
        for at in places(clause, "emoji")[:1]:
            forbidden = forbids(clause, at, at)
            if clause.verb_has("verb.start", "verb.end") and clause.scope is Scope.REPLY and not clause.negated:
                yield Emoji()
            elif forbidden is not None and (bounds := bounds_of(clause, at, at, forbidden)):
                yield Emoji(least=bounds.least, most=bounds.most)

    def count(self, constraint: Emoji, text: str) -> int:
        return 0 if text.isascii() else len(_EMOJI.findall(text))

    def verify(self, constraint: Emoji, reply: ReplyText) -> Result:
        return verify_count(constraint, self.count(constraint, reply.without_code), "emoji")


class WrappedKind(WordingKind[Wrapped]):
    """Kind `wrapped`, as in "wrap your reply in double quotes"."""

    name = "wrapped"
    cues = frozenset({"sign.quotation", "verb.wrap"})
    tests_json = False

    def read(self, clause: Clause) -> Iterator[Wrapped]:
        for at in places(clause, "sign.quotation"):
            if _wraps(clause, at) and _is_whole(clause, at) and is_open_after(clause, at):
                yield Wrapped(forbidden=clause.negated)
        if clause.has("whole") and (tag := enclosing_tag(clause)):
            yield Wrapped(f"<{tag}>", f"</{tag}>")

    def conflicts(self, constraint: Wrapped, other: Constraint) -> Conflicting:
        if constraint.forbidden:
            return Conflicting.NO
        if isinstance(other, Wrapped):
            return conflict_if((other.opener == constraint.opener) == other.forbidden)
        if isinstance(other, Punctuation) and constraint.opener == '"':
            return conflict_if(other.mark == "quotation" and other.most == 0)
        if isinstance(other, Format) and other.whole and not other.forbidden and other.names == ("json",):
            return Conflicting.MAYBE
        return Conflicting.NO

    def verify(self, constraint: Wrapped, reply: ReplyText) -> Result:
        text = reply.unfenced.strip("*_ \n")
        opener, closer = (tuple(_QUOTES) if mark == '"' else mark for mark in (constraint.opener, constraint.closer))
        is_wrapped = len(text) > 1 and text.startswith(opener) and text.removesuffix(".").endswith(closer)
        if constraint.forbidden:
            return broken("it is wrapped in the forbidden marks") if is_wrapped else KEPT
        return KEPT if is_wrapped else broken("it is not wrapped in the required marks")


def enclosing_tag(clause: Clause) -> str | None:
    """The name in "put your answer in <answer> tags"."""
    at = next(clause.find("placeholder", "quote"), None)
    if at is None or clause.negated or not clause.verb_has("verb.wrap") or not _is_whole(clause, at):
        return None
    tag = _TAG.match(clause.source(at, at))
    return tag[1] if tag and clause.at(governor(clause, at), "preposition.in", "preposition.with") else None


def _wraps(clause: Clause, at: int) -> bool:
    if not clause.at(at, "sign.quotation"):
        return False
    before = governor(clause, at)
    return clause.at(before, "preposition.in") or (clause.verb_has("verb.wrap") and not clause.at(before, "without"))


def _is_whole(clause: Clause, at: int) -> bool:
    """What is wrapped is the reply, and not a title or a name in it."""
    if clause.scope is Scope.REPLY and not clause.has("noun.part"):
        return True
    words = clause.tokens[clause.main.start : at]
    named = any(token.has("whole", "noun.reply") for token in clause.tokens[clause.main.start : clause.main.stop])
    return named and not any(token.has("noun.part", "noun.artifact", "noun.code") for token in words)
