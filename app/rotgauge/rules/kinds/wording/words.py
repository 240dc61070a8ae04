"""Reads and tests rules that require, forbid or count words, phrases and letters."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from rotgauge.model.rules import Constraint, Verdict
from rotgauge.rules.grammar import Clause, Scope
from rotgauge.rules.grammar.lexicon import fold, pattern
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, conflict_if, unchecked
from rotgauge.rules.kinds.boundary import pieces_of
from rotgauge.rules.kinds.measures.constraints import Length
from rotgauge.rules.kinds.wording.base import (
    NONE,
    SOME,
    USING,
    WordingKind,
    bounds_of,
    forbids,
    governor,
    is_at_edge,
    places,
    plural,
    required_texts,
    verify_count,
)
from rotgauge.rules.kinds.wording.constraints import Words
from rotgauge.rules.kinds.wording.lists import WordList, bare_list, list_below, quoted_list
from rotgauge.rules.reply_text import ReplyText
from rotgauge.text.caching import short_cache
from rotgauge.text.words import WORD, root

_NOUNS = ("term.word", "term.words", "term.key", "term.phrase", "term.letter")
_TO_COLON = ("preposition.in", "determiner", "noun.reply", "noun.work", "whatsoever", "pointer", "whole", "times")
_ADJECTIVE = pattern("plural_adjective")
_LONGEST_ENDING = 7
_UNSPACED = "\u0e00"


class Count(NamedTuple):
    """How often a phrase occurs exactly as it is written, and how often in any inflected form."""

    exact: int
    inflected: int
    """In any regular form, the exact one among them."""


class WordsKind(WordingKind[Words]):
    """Kind `words`, as in "never use the word delve"."""

    name = "words"
    cues = frozenset({*_NOUNS, "quote", "verb.say"})
    also_cues = frozenset({*_NOUNS, "verb.say", "verb.occur", "times", "noun.reply", "verb.add"})

    def read(self, clause: Clause) -> Iterator[Words]:
        if is_at_edge(clause) or (clause.has("one_of") and not clause.negated):
            return
        if names := _banned_names(clause):
            yield Words(names, most=0)
            return
        done = -1
        for at in places(clause, *_NOUNS, "quote"):
            listed = None if at <= done else _list_at(clause, at)
            if listed is None:
                continue
            done = listed.last
            forbidden = forbids(clause, _phrase_start(clause, at), listed.last)
            bounds = None if forbidden is None else bounds_of(clause, at, listed.last, forbidden)
            if bounds is None or any(len(pieces_of(item)) > 1 and len(item) > 1 for item in listed.items):
                continue
            if clause.at(at - 1, "number") and not clause.has("times"):
                continue  # "three words: …"
            if bounds in (NONE, SOME) and not _is_meant(clause, at, listed, bool(forbidden)):
                continue
            letters = clause.at(at, "term.letter") or not any(map(str.isalnum, "".join(listed.items)))
            if letters and not all(len(item) == 1 or not item[0].isalnum() for item in listed.items):
                continue
            either = listed.either and not forbidden and len(listed.items) > 1
            yield Words(listed.items, either, letters, least=bounds.least, most=bounds.most)

    def topics(self, constraint: Words) -> Iterable[Hashable]:
        return (*super().topics(constraint), *["length"] * (constraint.floor > 1))

    def conflicts(self, constraint: Words, other: Constraint) -> Conflicting:
        if isinstance(other, Length):
            fills = other.unit == "words" and other.most is not None and constraint.floor > other.most
            return conflict_if(fills and not constraint.letters)
        if constraint.most is None:
            return Conflicting.NO
        times = other.floor if isinstance(other, Words) else 1
        for texts in required_texts(other):
            if isinstance(other, Words) and other.letters and not constraint.letters:
                continue
            if all(
                any(times * _count(constraint, word, fold(text)).exact > constraint.most for word in constraint.words)
                for text in texts
            ):
                return Conflicting.YES
        return Conflicting.NO

    def verify(self, constraint: Words, reply: ReplyText) -> Result:
        text = fold(reply.text)
        results = [_verify(constraint, word, text) for word in constraint.words]
        order = (Verdict.BROKEN, Verdict.UNCHECKED, Verdict.KEPT)
        return (max if constraint.either else min)(results, key=lambda result: order.index(result.verdict))


def _banned_names(clause: Clause) -> tuple[str, ...]:
    """The proper names in "do not mention competitors such as Acme or Blue Sky"."""
    tokens = clause.tokens
    example = next((at for at, token in enumerate(tokens[:-1]) if token.has("material.example", "thus")), None)
    if example is None or not (clause.negated and clause.verb_has("verb.say")) or clause.has(*_NOUNS, "preposition"):
        return ()
    listed = bare_list(clause, clause.skip(example + 1, "comma", "colon"), announced=True)
    if listed is None or clause.is_under(Scope.PART, Scope.OTHER):
        return ()
    return listed.items if all(word[0].isupper() for item in listed.items for word in item.split()) else ()


def _phrase_start(clause: Clause, at: int) -> int:
    """The word before narrows nothing in "rude words such as 'x'" and "mention the brand 'x'"."""
    if clause.at(at, "quote"):
        return at - (clause.at(at - 2, "determiner.the") and clause.at(at - 3, "verb.say"))
    return at - (
        at > 0 and not clause.tokens[at - 1].tags and any_has(clause.tokens[at : at + 3], "thus", "material.example")
    )


def _list_at(clause: Clause, at: int) -> WordList | None:
    if clause.at(at, "quote"):
        is_code = clause.source(at, at).startswith("`")
        return None if is_code or clause.at(at - 1, "term") else quoted_list(clause, at)
    colon = clause.skip(at + 1, *_TO_COLON)
    announced = clause.at(colon, "colon")
    if announced and colon + 1 == len(clause.tokens):
        return list_below(clause)
    start = colon + 1 if announced else clause.skip(at + 1, "comma", "pause", "preposition.of")
    exemplified = clause.at(start, "thus", "material.example")
    if exemplified and not (clause.negated or clause.has("without", "verb.omit")):
        return None
    if listed := quoted_list(clause, start + exemplified):
        return listed
    if announced or (exemplified and start == at + 1):
        return bare_list(clause, start + exemplified, announced)
    return _unmarked_list(clause, at) if start == at + 1 else None


def _unmarked_list(clause: Clause, at: int) -> WordList | None:
    """The words or letters that follow the noun with no quotation marks and no colon."""
    start, listed = at + 1, bare_list(clause, at + 1, announced=False)
    if clause.at(at, "term.letter"):
        if clause.at(start + 1, "modal", "verb.occur") and len(clause.tokens[start].text) == 1:
            return WordList(
                (clause.tokens[start].text,), start, quoted=False, either=False
            )  # it may spell a preposition
        return listed if listed and all(len(item) == 1 and item.isalpha() for item in listed.items) else None
    is_last_word = clause.at(at, "term.word") and clause.at(at - 1, "determiner.the") and clause.at(start + 1, "stop")
    goes_on = clause.at(start, "modal", "conjunction", "bound", "number", "filler", "verb") and not is_last_word
    if listed is None or goes_on or (clause.at(at, "term.phrase") and not clause.has("times")):
        return None
    if clause.language == "en":
        is_named = clause.at(at - 1, "determiner.the", "pointer") or clause.at(at, "term.key") or clause.has("times")
    else:
        is_named = not all(_ADJECTIVE.search(item) for item in listed.items)
    return listed if is_named and (len(listed.items) > 1 or not clause.at(at, "term.words")) else None


def _is_meant(clause: Clause, at: int, listed: WordList, forbidden: bool) -> bool:
    """Quotation marks also enclose commands and names, and "say A, not B" only chooses between two terms."""
    verb = governor(clause, _phrase_start(clause, at))
    is_choice = (listed.either and clause.verb_has("verb.reply")) or clause.has("only")
    is_contrast = clause.at(clause.skip(listed.last + 1, "comma"), "without", "negation")
    is_used = clause.at(verb, *USING, "preposition.with") or at <= (clause.verb or 0)
    if not forbidden and (is_choice or is_contrast or not is_used):
        return False
    if not clause.at(at, "quote"):
        return forbidden or clause.tokens[at].text != "term" or clause.has("noun.reply")
    if (clause.scope is Scope.REPLY and not clause.verb_has("verb.reply")) or (
        clause.scope is Scope.WORK and clause.at(verb, *USING)
    ):
        return True
    is_mention = clause.tokens[clause.verb or 0].text.startswith("mention")
    return clause.at(verb, "verb.say") and (forbidden or clause.standing or is_mention)


def _count(constraint: Words, word: str, text: str) -> Count:
    if constraint.letters:
        return Count(*[text.count(fold(word))] * 2)
    return count_forms(fold(word).strip(".!?") or word, text)


def _verify(constraint: Words, word: str, text: str) -> Result:
    exact, inflected = _count(constraint, word, text)
    what = "letter" if constraint.letters else "phrase" if " " in word else "word"
    role = "forbidden" if constraint.most == 0 else "required" if constraint.most is None else "counted"
    if constraint.most is not None and exact <= constraint.most < inflected:
        return unchecked(f"it depends on whether other forms of a {what} count")
    found = exact if inflected >= constraint.floor and exact >= constraint.floor else inflected
    result = verify_count(constraint, found, f"{plural(found, 'use')} of a {role} {what}")
    if result != KEPT and found < constraint.floor and not constraint.letters:
        phrase = fold(word)
        if text.count(phrase) >= constraint.floor or (constraint.floor == 1 and _may_hold(phrase, text)):
            return unchecked(f"it may have a required {what} in another form")
    return result


def count_forms(phrase: str, text: str) -> Count:
    """How often the phrase occurs, as it is written and in its other forms. Both are folded."""
    forms, endings = _forms(phrase)
    exact = inflected = 0
    for match in forms.finditer(text):
        found = match.groups()
        exact += found == endings
        inflected += all(
            own == wanted or not own or pattern("ending").fullmatch(own)
            for own, wanted in zip(found, endings, strict=True)
        )
    return Count(exact, inflected)


def _may_hold(phrase: str, text: str) -> bool:
    """A form that no ending explains may be there: inside a longer word, or with a changed stem."""
    if pattern("letters").search(text):
        return phrase in text or all(_skeleton(word).search(text) for word in WORD.findall(phrase))
    return phrase in text or (" " not in phrase and _uninflected(phrase) in text)


def _uninflected(word: str) -> str:
    """Without its ending. A suffix that makes another word stays, as in "adoption"."""
    start = root(word)
    return start if pattern("ending").fullmatch(word, len(start)) else word


def _skeleton(word: str) -> re.Pattern[str]:
    """The word's opening consonants, since Polish and Russian vowels come and go as a word inflects."""
    vowel = pattern("vowels")
    opening = word[: max(2, len(word) - 3)] if vowel.match(word[-1]) else word[: max(4, len(word) - 2)]
    consonants = [*vowel.sub("", opening[1:])[:3]] or [opening[1:]]
    return re.compile(r"\b" + f"{vowel.pattern}{{0,2}}".join(map(re.escape, [word[0], *consonants])))


@short_cache(512)
def _forms(phrase: str) -> tuple[re.Pattern[str], tuple[str, ...]]:
    parts, endings = [], []
    for word in phrase.split():
        if word[-1].isalpha() and word[-1] < _UNSPACED:
            stem = _uninflected(word)
            parts.append(rf"{re.escape(stem)}([^\W_]{{0,{_LONGEST_ENDING}}}+)(?![^\W_])")
            endings.append(word[len(stem) :])
        else:
            parts.append(re.escape(word) + (r"(?!\d)" if word[-1].isdigit() else ""))
    opening = r"(?<![^\W_])" if phrase[:1].isalnum() and phrase[0] < _UNSPACED else ""
    return re.compile(opening + r"[\s*_]{1,8}".join(parts)), tuple(endings)
