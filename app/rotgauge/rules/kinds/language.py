"""Reads and tests rules on a reply's language, which is a named one or the user's own."""

import re
from collections.abc import Iterator

from rotgauge.model.rules import Constraint, Language
from rotgauge.rules import detector
from rotgauge.rules.grammar import Clause, Scope, tags_in
from rotgauge.rules.grammar.clause import WRITING
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, conflict_if, unchecked
from rotgauge.rules.reply_text import ReplyText

FEWEST_LETTERS = 40
_VERBS = (*WRITING, "verb.use", "verb.switch", "verb.limit", "verb.contain")
_SAMPLE = 6000
_MOSTLY, _HARDLY = 60, 20
_NOT_PROSE = re.compile(
    r"""`[^`\n]{1,400}`|"[^"\n]{1,400}"|[“„«][^“”„«»\n]{1,400}[”“»]|^>.*|https?://\S+|<[^<>\n]{1,80}>""", re.M
)
_JSON_KEY = re.compile(r'"[^"\n]{1,80}"\s?:|"')
_BEFORE = ("determiner", "modifier", "only", "filler", "noun.setting.language", "comma")


class LanguageKind(RuleKind[Language]):
    """Kind `language`, as in "always answer in Polish"."""

    name = "language"
    cues = frozenset({"language", "noun.setting.language"})
    # "Answer in Polish" is not at odds with "write my landlord a letter in German".
    work_conflicts = False

    def read(self, clause: Clause) -> Iterator[Language]:
        if not clause.may_have_verb(*_VERBS) or clause.has("translate"):
            return
        if clause.scope is Scope.IMPLIED and not clause.is_understood:
            return
        if clause.verb_has("verb.tell") and clause.has("linguistic"):
            return  # "explain the subjunctive in French"
        required = []
        for at in clause.find("language"):
            code = clause.tokens[at].under("language")
            if code is None or not _is_the_language(clause, at):
                continue
            if clause.forbids(at):
                yield Language((code,), forbidden=True)
            else:
                required.append(code)
        if required:
            # A reply in two languages is mostly in one of them.
            yield Language(tuple(sorted(set(required))))
        elif not clause.negated and _mirrors_user(clause):
            yield Language(())

    def scope(self, clause: Clause) -> Scope:
        """A summary of a text is the reply. In "explain counting in Japanese" the language may be the subject."""
        tells = clause.scope is Scope.WORK and clause.verb_has("verb.tell") and not clause.has("preposition.for")
        return Scope.REPLY if tells and clause.has("pronoun", "pointer", "noun.work", "only") else clause.scope

    def prepare(self) -> None:
        detector.load()

    def conflicts(self, constraint: Language, other: Constraint) -> Conflicting:
        if not isinstance(other, Language) or constraint.forbidden or constraint == other:
            return Conflicting.NO
        if not constraint.codes or not other.codes:
            return Conflicting.MAYBE
        if other.forbidden:
            return conflict_if(set(constraint.codes) <= set(other.codes))
        return conflict_if(set(constraint.codes).isdisjoint(other.codes))

    def verify(self, constraint: Language, reply: ReplyText) -> Result:
        shares = _shares(reply.unfenced if reply.unfenced.startswith(("{", "[")) else reply.without_code)
        if not shares:
            return unchecked("the reply has too little prose to tell its language")
        codes = set(constraint.codes)
        if not codes:
            asked = _shares("\n".join(reply.question.split("```")[::2]))
            codes = {code for code, share in asked.items() if share >= 90}
            if not codes or len(reply.question) > _SAMPLE:
                return unchecked("the user's language is not clear")
        share = sum(shares[code] for code in codes if code in shares)
        found, largest = max(shares.items(), key=lambda item: item[1])
        if share >= _MOSTLY if not constraint.forbidden else share <= _HARDLY:
            return KEPT
        is_kin = found not in codes and any(
            detector.are_kin(found, code) or not detector.can_tell(code) for code in codes
        )
        if is_kin or largest < _MOSTLY or (share > _HARDLY and not constraint.forbidden):
            return unchecked("the reply's language is not clear")
        if "translate" in tags_in(reply.question[:_SAMPLE]):
            return unchecked("the user asked for a translation")
        return broken(f"it is in {detector.name_of(found)}")


def _is_the_language(clause: Clause, at: int) -> bool:
    """The word names a language to write in, as it does not in "French cuisine" or "use Polish sources"."""
    after = clause.skip(at + 1, "noun.setting.language", "only", "filler")
    if after < clause.main.stop and (not clause.tokens[after].is_known or clause.at(after, "noun")):
        return False
    named = clause.at(at + 1, "noun.setting.language") or clause.at(at - 1, "noun.setting.language")
    if any(index < at for index in clause.find("preposition.about")) and not (named or clause.has("only", "whole")):
        return False
    before = clause.skip(at - 1, *_BEFORE, "language", "conjunction", "symbol", step=-1)
    if clause.at(before, "preposition.to"):
        return clause.verb_has("verb.switch", "verb.limit") or clause.at(before, "preposition.in")
    if clause.at(before, "colon"):
        return clause.has("noun.setting.language")
    if before < 0:
        return clause.verb is None  # "English only."
    if clause.at(before, "verb.contain", "verb.give") and not clause.at(before, "verb.reply", "copula"):
        return (clause.scope is Scope.REPLY or clause.standing) and (clause.negated or clause.has("only"))
    return clause.at(before, "preposition.in", "verb.reply", "verb.use", "copula", "negation", "other_than")


def _mirrors_user(clause: Clause) -> bool:
    """As in "reply in the user's language", and "use the same language as the question"."""
    beyond = clause.main.stop + 1  # as in "in whatever language…"
    for at in (*clause.find("noun.setting.language"), *[beyond] * clause.at(beyond, "noun.setting.language")):
        near = clause.tokens[max(at - 3, 0) : at + 6]
        is_same = (
            clause.at(at - 1, "same") and clause.at(at + 1, "preposition.as") and any_has(near, "noun.reply", "speaker")
        )
        if (is_same or any_has(near, "asker")) and not any(token.has("chosen") for token in clause.tokens):
            before = clause.skip(at - 1, "determiner", "asker", "same", "modifier", "concession", step=-1)
            return clause.at(before, "preposition.in", "verb.use")
    return False


def _shares(text: str) -> dict[str, int]:
    """The percentage of each language in a text's prose. Empty if it is too short to tell."""
    text = text[:_SAMPLE]
    prose = _JSON_KEY.sub(" ", text) if text.startswith(("{", "[")) else _NOT_PROSE.sub(" ", text)
    if len(prose) < len(text) / 4:
        prose = text.strip('"') if text.count('"') == 2 and text[0] == text[-1] == '"' else prose
    prose = " ".join(prose.split())
    if sum(map(str.isalpha, prose[:1000])) < FEWEST_LETTERS:
        return {}
    return detector.shares(prose)
