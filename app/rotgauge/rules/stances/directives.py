"""Reads a sentence into directives on any subject: an action, what it is done to, and what narrows it."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from rotgauge.rules.grammar import Sentence
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.stances.families import has_value
from rotgauge.rules.stances.frames import Frame, frame, negates
from rotgauge.rules.stances.heads import NEGATIONS, Head, head_at
from rotgauge.rules.stances.indirect import reworded
from rotgauge.rules.stances.pieces import CONDITIONS, OPENS_CASE, is_routine, pieces_of
from rotgauge.rules.stances.vocabulary import TITLE_ROLES, Word, terms, words_of

_ASIDE = re.compile(r"\(([^()]{0,300})\)")
_LONGEST_LABEL = 5
_LONGEST_ITEM = 8
_IN_ITEM = frozenset({"", "the", "any", "and", "or", "comma", "of", "in", "for", "to", "with", "about", "example"})
_UNFRAMED = Frame()
_HEDGES = frozenset({"unless", "soft", "lean"})
_ENDS_BODY = frozenset({"reason", "example", "pause", "colon"})
_CUTS_BODY = _ENDS_BODY.union(CONDITIONS, ["unless", "comma"])
_REMARKS = frozenset({"as", "it", "which", "this", "we"})


class Directive(Struct, kw_only=True, gc=False):
    head: Head
    body: list[Word]
    """The words after the verb, without reasons, examples and conditions."""
    case: tuple[str, ...]
    """The terms of its conditions."""
    under: tuple[str, ...]
    """The terms of its label or lead-in: "Python: use…"."""
    loose: bool
    """It has an exception, or is only a suggestion or one of several ways."""
    wording: str
    """Its sentence, after a lead-in such as "Never:" that negates or begins it."""
    roles: frozenset[str]
    """Those of the whole sentence."""
    language: str
    mild: bool = False
    """It says what to prefer."""
    routine: bool = False
    """Its condition names the work in hand ("when reviewing a post"), and no special case."""

    @property
    def is_hedged(self) -> bool:
        return bool(self.case) or self.loose or self.mild

    @property
    def standing(self) -> bool:
        """It outlasts its turn even if a user said it: a ban holds until lifted, but an order is done once."""
        is_ban = self.head.negated and not self.head.elliptic
        return "once" not in self.roles and (is_ban or not self.roles.isdisjoint(("always", "onward")))


def directives(sentence: Sentence) -> Iterator[Directive]:
    text, loose = _without_asides(sentence.text)
    language, words = words_of(text)
    if not words or words[-1].role == "question":
        return
    above = frame(sentence.frames, sentence.section) if sentence.frames else _UNFRAMED
    if is_item := bool(above.lead) and _completes(above.lead, words):
        words = [*above.lead, *words]
    roles = frozenset([word.role for word in words])
    if (plain := reworded(words, roles, language)) is not words:
        words, roles = plain, frozenset([word.role for word in plain])
    if mild := "prefer" in roles:
        words, roles = _preferred(words), roles | {"instead"}
    label = _label(words, language) if "colon" in roles else 0
    fronted, pieces = pieces_of(words[label:] if label else words, roles, language)
    if not pieces and not (label and (len(words) - label <= _LONGEST_LABEL)):
        return
    if (not pieces or (len(pieces) == 1 and pieces[0][0].stated)) and not has_value(words):
        return  # a statement can give a setting and no more
    case, under = above.case + fronted, above.under
    if not pieces and label:
        pieces = [(Head(action="be", subject=words[: label - 1], stated=True), words[label:])]
    elif label and any(word.role in ("if", "for", "in") for word in words[:label]):
        case += terms(words[:label]) or ("if",)
    elif label:
        under = terms([word for word in words[:label] if word.number is None]) or under
    loose = bool(pieces) and (
        loose
        or words[-1].role == "colon"
        or not _HEDGES.isdisjoint(roles)
        or bool(pattern("exception", r"\W{0,3}{}", re.I).match(sentence.after))
    )
    leads = list(filter(negates, sentence.frames)) if above.negated or is_item else []
    for head, rest in pieces:
        if above.negated:
            head.negated = head.marked = True
        elif above.doubtful and not head.negated:
            continue
        body, condition = (rest, ()) if _CUTS_BODY.isdisjoint(roles) else _body(rest)
        if not roles.isdisjoint(TITLE_ROLES):
            body = [Word(word.term) if word.role in TITLE_ROLES else word for word in body]
        yield Directive(
            head=head,
            body=body,
            case=case + condition,
            under=under,
            loose=loose or head.optional,
            wording=" ".join([*(f"{title.rstrip(':')}:" for title in leads), sentence.text]),
            roles=roles,
            language=language,
            mild=mild,
            routine=bool(fronted) and is_routine(words) and not condition,
        )


def _completes(lead: Sequence[Word], words: Sequence[Word]) -> bool:
    """It names a thing, and is no sentence: "jQuery", under "Never use:"."""
    is_order = words[0].form == "imperative" and lead[-1].role == "avoid"
    return len(words) <= _LONGEST_ITEM and not is_order and all(word.role in _IN_ITEM for word in words)


def _preferred(words: list[Word]) -> list[Word]:
    """ "Prefer X over Y" as "use X instead of Y"."""
    at = next(at for at, word in enumerate(words) if word.role == "prefer")
    rest = words[at + 1 :]
    if rest and rest[0].role == "to":
        del rest[0]
    has_verb = len(rest) > 1 and rest[0].action and (rest[0].form == "gerund" or len(rest) < len(words) - at - 1)
    verb = Word("use", action=rest.pop(0).action if has_verb else "use", form="imperative")
    for link in ("instead", "over", "to"):
        if found := next((at for at, word in enumerate(rest) if word.role == link), 0):
            rest[found] = Word("instead", "instead")
            break
    return [*words[:at], verb, *rest]


def _without_asides(text: str) -> tuple[str, bool]:
    """Brackets are dropped unless they name a value or a case. Also says whether one of them holds an exception."""
    hedged = False

    def kept(aside: re.Match[str]) -> str:
        nonlocal hedged
        words = words_of(aside[1])[1]
        hedged |= any(word.role in ("unless", "if", "but", "only", "soft") for word in words)
        counts = words and (words[0].role in OPENS_CASE or (len(words) == 1 and ":" in words[0].term))
        return f" {aside[1]} " if counts else " "

    return _ASIDE.sub(kept, text), hedged


def _label(words: Sequence[Word], language: str) -> int:
    for at, word in enumerate(words[: _LONGEST_LABEL + 1]):
        if word.role == "colon" and at + 1 < len(words):
            head = head_at(words[:at], 0, language) if at > 1 else None
            is_phrase = any(own.role in ("the", "only", "every", "always", "never") for own in words[:at])
            is_order = head and (is_phrase or not head_at(words, at + 1, language))
            return 0 if is_order or words[at - 1].role in NEGATIONS else at + 1
    return 0


def _body(words: list[Word]) -> tuple[list[Word], tuple[str, ...]]:
    """A directive's own words, and the terms of the condition after them."""
    stop = len(words)
    for at, word in enumerate(words):
        if word.role in CONDITIONS:
            return words[: min(stop, at)], terms(words[at:]) or ("if",)
        is_remark = word.role == "comma" and at + 1 < len(words) and _opens_remark(words[at + 1])
        if stop > at and (is_remark or word.role in _ENDS_BODY or word.role == "unless"):
            if word.role == "colon" and at + 2 == len(words):
                return words[:at] + words[at + 1 :], ()
            stop = at
    return words[:stop], ()


def _opens_remark(word: Word) -> bool:
    """After a comma: "…, as it saves time", "…, following the guide"."""
    return word.text in _REMARKS or (word.form == "gerund" and bool(word.action) and word.stem.isascii())
