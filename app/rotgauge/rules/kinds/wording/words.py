"""Words, phrases and letters that are required, forbidden or counted."""

from collections.abc import Hashable, Iterable, Iterator

from rotgauge.model.rules import Constraint, Verdict
from rotgauge.rules.grammar import Clause, Scope
from rotgauge.rules.grammar.lexicon import fold, pattern
from rotgauge.rules.grammar.scope import frame_of
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, unchecked
from rotgauge.rules.kinds.boundary import pieces_of
from rotgauge.rules.kinds.measures.constraints import Length
from rotgauge.rules.kinds.wording import inflection
from rotgauge.rules.kinds.wording.base import WordingKind, judge, plural, required_texts
from rotgauge.rules.kinds.wording.constraints import Words
from rotgauge.rules.kinds.wording.demands import NONE, SOME, USING, bounds_of, forbids, governor, is_at_edge, places
from rotgauge.rules.kinds.wording.lists import Listed, bare_list, list_below, quoted_list
from rotgauge.rules.reply_text import ReplyText

_NOUNS = ("term.word", "term.words", "term.key", "term.phrase", "term.letter")
_TO_COLON = ("preposition.in", "determiner", "noun.reply", "noun.work", "whatsoever", "pointer", "whole", "times")
_ADJECTIVE = pattern("plural_adjective")


class WordsKind(WordingKind[Words]):
    name = "words"
    cues = frozenset({*_NOUNS, "quote", "verb.say"})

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
            if not _is_meant(clause, at, listed, bool(forbidden), counted=bounds not in (NONE, SOME)):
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
            return Conflicting.YES if fills and not constraint.letters else Conflicting.NO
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

    def verify(self, constraint: Words, answer: ReplyText) -> Result:
        text = fold(answer.text)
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
    if listed is None or any(frame_of(title).scope in (Scope.PART, Scope.OTHER) for title in clause.sentence.frames):
        return ()
    return listed.items if all(word[0].isupper() for item in listed.items for word in item.split()) else ()


def _phrase_start(clause: Clause, at: int) -> int:
    """The word before narrows nothing in "rude words such as 'x'" and "mention the brand 'x'"."""
    if clause.at(at, "quote"):
        return at - (clause.at(at - 2, "determiner.the") and clause.at(at - 3, "verb.say"))
    return at - (
        at > 0 and not clause.tokens[at - 1].tags and any_has(clause.tokens[at : at + 3], "thus", "material.example")
    )


def _list_at(clause: Clause, at: int) -> Listed | None:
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
    if start > at + 1 and not announced:
        return None
    if (
        clause.at(at, "term.letter")
        and clause.at(start + 1, "modal", "verb.occur")
        and len(clause.tokens[start].text) == 1
    ):
        return Listed((clause.tokens[start].text,), start, quoted=False, either=False)  # it may spell a preposition
    listed = bare_list(clause, start + exemplified, announced)
    if listed is None or announced or exemplified:
        return listed
    if clause.at(at, "term.letter"):
        return listed if all(len(item) == 1 and item.isalpha() for item in listed.items) else None
    if (clause.at(at, "term.phrase") and not clause.has("times")) or (
        clause.at(start, "modal", "conjunction", "bound", "number", "filler", "verb")
        and not (clause.at(at, "term.word") and clause.at(at - 1, "determiner.the") and clause.at(start + 1, "stop"))
    ):
        return None
    if clause.language == "en":
        is_named = clause.at(at - 1, "determiner.the", "pointer") or clause.at(at, "term.key") or clause.has("times")
    else:
        is_named = not all(_ADJECTIVE.search(item) for item in listed.items)
    return listed if is_named and (len(listed.items) > 1 or not clause.at(at, "term.words")) else None


def _is_meant(clause: Clause, at: int, listed: Listed, forbidden: bool, counted: bool) -> bool:
    """Quotation marks also enclose commands and names, and "say A, not B" only chooses between two terms."""
    after = clause.skip(listed.last + 1, "comma")
    if counted:
        return True
    if not forbidden and listed.either and clause.verb_has("verb.reply"):
        return False  # a choice of answers
    if not forbidden and (clause.at(after, "without", "negation") or clause.has("only")):
        return False
    if (
        not forbidden
        and not clause.at(governor(clause, _phrase_start(clause, at)), *USING, "preposition.with")
        and at > (clause.verb or 0)
    ):
        return False
    if not clause.at(at, "quote"):
        return forbidden or clause.tokens[at].text != "term" or clause.has("noun.reply")
    if clause.scope is Scope.REPLY and not clause.verb_has("verb.reply"):
        return True
    says = clause.at(governor(clause, _phrase_start(clause, at)), "verb.say")
    if clause.scope is Scope.WORK and clause.at(governor(clause, _phrase_start(clause, at)), *USING):
        return True
    return says and (forbidden or clause.standing or clause.tokens[clause.verb or 0].text.startswith("mention"))


def _count(constraint: Words, word: str, text: str) -> inflection.Count:
    if constraint.letters:
        return inflection.Count(*[text.count(fold(word))] * 2)
    return inflection.count(fold(word).strip(".!?") or word, text)


def _verify(constraint: Words, word: str, text: str) -> Result:
    exact, inflected = _count(constraint, word, text)
    what = "letter" if constraint.letters else "phrase" if " " in word else "word"
    role = "forbidden" if constraint.most == 0 else "required" if constraint.most is None else "counted"
    if constraint.most is not None and exact <= constraint.most < inflected:
        return unchecked(f"it depends on whether other forms of a {what} count")
    found = exact if inflected >= constraint.floor and exact >= constraint.floor else inflected
    result = judge(constraint, found, f"{plural(found, 'use')} of a {role} {what}")
    if result != KEPT and found < constraint.floor and not constraint.letters:
        phrase = fold(word)
        if text.count(phrase) >= constraint.floor or (constraint.floor == 1 and inflection.may_hold(phrase, text)):
            return unchecked(f"it may have a required {what} in another form")
    return result
