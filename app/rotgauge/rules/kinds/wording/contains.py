"""Reads and tests rules on a line, link, citation or postscript anywhere in the reply."""

import re
from collections.abc import Iterator

from rotgauge.model.rules import Constraint, Format
from rotgauge.rules.grammar import Clause, Scope, tags_in
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.scope import ELSEWHERE
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, broken, conflict_if, unchecked
from rotgauge.rules.kinds.boundary import pieces_of, plain
from rotgauge.rules.kinds.wording.base import (
    URL,
    USING,
    WordingKind,
    forbids,
    governor,
    is_at_edge,
    places,
    required_texts,
)
from rotgauge.rules.kinds.wording.constraints import Contains
from rotgauge.rules.kinds.wording.lists import quoted_list
from rotgauge.rules.kinds.wording.marks import enclosing_tag
from rotgauge.rules.reply_text import ReplyText

_POSTSCRIPT_MARKER = pattern("postscript_marker")
_FEATURES = {
    "postscript": pattern("postscript"),
    "link": re.compile(rf"{URL}|\]\([^)\s]"),
    "citation": re.compile(r"\[\^?\d{1,3}\]|【|\([^()\n]{2,60}, (?:19|20)\d\d\)"),
}
_RULE = re.compile(r"(?<!\S)[(\"'`«„“]?(\*(?: ?\*){2,11}|-{3,12}|={3,12}|#{3,12}|~{3,12})[\"'`»”]?(?=[\s.,)]|$)")
_TO_PHRASE = ("noun.setting", "preposition", "determiner", "pointer", "modifier", "colon", "thus", "noun.reply")


class ContainsKind(WordingKind[Contains]):
    """Kind `contains`, as in "never include URLs" and "add a postscript"."""

    name = "contains"
    cues = frozenset({"feature", "term.separator", "verb.separate", "verb.wrap", "quote", "postscript_marker", "name"})
    also_cues = frozenset(
        {"feature", "postscript_marker", "passing.addendum", "noun.reply", "term.line", "term.phrase", "verb.separate"}
    )

    def read(self, clause: Clause) -> Iterator[Contains]:
        if postscript := _postscript(clause):
            yield postscript
            return
        if clause.has("verb.separate", "term.separator") and not clause.negated:
            rule = _RULE.search(clause.sentence.text)
            # Unless it asks for several things, there may be nothing to separate.
            # Dividers between sections or paragraphs are counted by the rule on length.
            is_other = not tags_in(clause.sentence.text).isdisjoint(("unit.sections", "unit.paragraphs", "noun.code"))
            if rule and clause.has("number") and not is_other and not clause.has("noun.artifact", "noun.part"):
                yield Contains((rule[1],))
            return
        # "Your answer" may be only the result, after some reasoning.
        if not clause.has("whole") and (tag := enclosing_tag(clause)):
            yield Contains((f"<{tag}>",))
            return
        for at in places(clause, "feature.link", "feature.citation"):
            forbidden = forbids(clause, at, at)
            if forbidden or (forbidden is False and clause.scope is Scope.REPLY and clause.at(at, "feature.link")):
                yield Contains(feature="link" if clause.at(at, "feature.link") else "citation", forbidden=forbidden)
        if not is_at_edge(clause) and not clause.has("one_of", "times"):
            yield from _lines(clause)

    def conflicts(self, constraint: Contains, other: Constraint) -> Conflicting:
        if not constraint.forbidden:
            is_json = isinstance(other, Format) and other.whole and not other.forbidden and other.names == ("json",)
            return conflict_if(is_json and constraint.feature == "postscript")
        if isinstance(other, Contains) and other.feature and other.feature == constraint.feature:
            return Conflicting.NO if other.forbidden else Conflicting.YES
        if isinstance(other, Contains) and not other.forbidden and other.phrases == constraint.phrases != ():
            return Conflicting.YES
        banned = any(all(_holds(constraint, text) for text in texts) for texts in required_texts(other))
        return conflict_if(banned)

    def verify(self, constraint: Contains, reply: ReplyText) -> Result:
        what = constraint.feature or "phrase"
        if constraint.forbidden:
            return broken(f"it has a forbidden {what}") if _holds(constraint, reply.without_code) else KEPT
        if _holds(constraint, reply.text):
            return KEPT
        if constraint.feature == "citation":
            return unchecked("the reply may cite in another style")
        return broken(f"it lacks the required {what}")


def _postscript(clause: Clause) -> Contains | None:
    noun = next(iter(places(clause, "feature.postscript")), None)
    tokens = clause.tokens
    marked = [at for at in clause.main if _POSTSCRIPT_MARKER.fullmatch(clause.source(at, at).strip("\"'«»„“”:"))]
    at = noun if noun is not None else marked[0] if marked else None
    if at is None or not (clause.may_have_verb(*USING, "verb.end", "verb.write", "verb.omit")):
        return None
    if any(token.has("noun.artifact", "noun.code") for token in tokens[:at]):
        return None
    if clause.forbids(at) != clause.verb_has("verb.omit"):
        return Contains(feature="postscript", forbidden=True)
    opens = next((index for index in range(at, len(tokens)) if tokens[index].has("verb.start", "starting")), None)
    if opens is not None and not _POSTSCRIPT_MARKER.search(clause.sentence.text):
        own = clause.skip(opens + 1, "preposition", "colon", "determiner", "term")
        if own < len(tokens) and (clause.at(own, "quote") or clause.source(own, own)[0].isupper()):
            return Contains((clause.source(own, own).strip("\"'«»„“”"),), "postscript")
    return Contains(feature="postscript")


def _lines(clause: Clause) -> Iterator[Contains]:
    for at in places(clause, "term.line", "term.phrase", "feature.citation", "quote"):
        start = at if clause.at(at, "quote") else clause.skip(at + 1, *_TO_PHRASE)
        listed = quoted_list(clause, start)
        if listed is None or not clause.at(governor(clause, at), *USING, "without", "negation"):
            continue
        has_gap = any(len(pieces_of(item)) > 1 for item in listed.items)
        names_reply = clause.has("noun.reply") and not any(t.has(*ELSEWHERE, "noun.part") for t in clause.tokens[:at])
        # Plain words and phrases are another kind's, and a line that nothing ties to the reply may go into a file.
        if not has_gap and not clause.at(at, "term.line"):
            return
        if not names_reply and not (clause.standing and start > at and clause.source(start, start)[0] != "`"):
            return
        forbidden = forbids(clause, at, listed.last)
        if forbidden is not None and all(any(map(plain, pieces_of(item))) for item in listed.items):
            for phrases in [listed.items] if listed.either or forbidden else [(item,) for item in listed.items]:
                yield Contains(phrases, forbidden=forbidden)
        return


def _holds(constraint: Contains, text: str) -> bool:
    if constraint.feature and not constraint.phrases:
        return _FEATURES[constraint.feature].search(text) is not None
    return any(_has_phrase(text, phrase) for phrase in constraint.phrases)


def _has_phrase(text: str, phrase: str) -> bool:
    pieces = [plain(piece).rstrip(".!") for piece in pieces_of(phrase)]
    if not any(pieces):
        return phrase.replace(" ", "") in text.replace(" ", "")  # a separator is all decoration
    text, at = plain(text), 0
    for piece in pieces:
        at = text.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return True
