"""Output format: JSON, XML, YAML, CSV, HTML, Markdown, plain text or a table, required or forbidden."""

from collections.abc import Hashable, Iterable, Iterator

from rotgauge.model.rules import Boundary, Constraint, Format
from rotgauge.rules import syntax
from rotgauge.rules.grammar import Clause, Scope
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, unchecked
from rotgauge.rules.reply_text import ReplyText

_TITLES = {
    "json": "JSON",
    "xml": "XML",
    "yaml": "YAML",
    "csv": "CSV",
    "html": "HTML",
    "markdown": "Markdown",
    "plain": "plain text",
    "table": "a table",
}
_DATA = frozenset({"json", "xml", "yaml", "csv", "html"})
_OPENERS = {"json": "{[`", "xml": "<`"}
_CLOSERS = {"json": "}]`", "xml": ">`"}
_BEFORE = ("determiner", "modifier", "only", "filler", "noun.setting", "container", "preposition.of", "pointer")
_AFTER = ("noun.setting", "container", "noun.reply", "only", "filler", "modifier", "pointer")
_VERBS = ("verb.reply", "verb.write", "verb.give", "verb.use", "verb.shape", "verb.follow")


class FormatKind(RuleKind[Format]):
    name = "format"
    cues = frozenset({"format"})
    verbs = frozenset({*_VERBS, "verb.add", "verb.contain", "verb.switch"})

    def read(self, clause: Clause) -> Iterator[Format]:
        if clause.verb is not None and not clause.verb_has(*self.verbs):
            return
        if clause.scope is Scope.IMPLIED and not clause.is_understood:
            return
        required: list[str] = []
        for at in clause.find("format"):
            name = clause.tokens[at].under("format")
            if name is None or not _is_the_format(clause, at):
                continue
            if name in ("csv", "html") and clause.scope is Scope.IMPLIED and not clause.verb_has("verb.give"):
                continue  # "use HTML" is usually about the work
            if not clause.forbids(at):
                required.append(name)
            elif name != "plain":
                yield Format((name,), forbidden=True)
        if len(set(required)) > 1 and not clause.has("conjunction.or"):
            # "JSON in a Markdown block", "a table in plain text": the more definite one is meant.
            required = [name for name in required if name not in ("markdown", "plain")]
            if len(set(required)) != 1:
                return
        if required:
            first = clause.skip(next(clause.find("format")) - 1, *_BEFORE, step=-1) + 1
            partial = clause.scope is Scope.WORK or clause.verb_has("verb.add", "verb.contain", "verb.use")
            partial |= clause.has("conjunction.also", "sequel") or clause.at(first - 1, "conjunction.and")
            whole = clause.has("only", "whole") or not partial
            yield Format(tuple(sorted(set(required))), whole=whole)

    def topics(self, constraint: Format) -> Iterable[Hashable]:
        return (self.name, "starts-with", "ends-with")

    def conflicts(self, constraint: Format, other: Constraint) -> Conflicting:
        if constraint.forbidden:
            return Conflicting.NO
        if isinstance(other, Boundary):
            return _against_boundary(constraint, other)
        if not isinstance(other, Format):
            return Conflicting.NO
        if other.forbidden:
            if constraint.names == ("table",) and other.names == ("markdown",):
                return Conflicting.MAYBE
            return Conflicting.YES if set(constraint.names) <= set(other.names) else Conflicting.NO
        return min(_between(a, b, constraint.whole, other.whole) for a in constraint.names for b in other.names)

    def verify(self, constraint: Format, answer: ReplyText) -> Result:
        if answer.is_enforced_json and (constraint.names != ("json",) or constraint.forbidden):
            return unchecked("the request enforces JSON")
        if constraint.forbidden:
            return _verify_absent(constraint.names[0], answer)
        results = [_verify_present(name, constraint.whole, answer) for name in constraint.names]
        return KEPT if KEPT in results else max(results, key=lambda result: result.verdict.value)


def _is_the_format(clause: Clause, at: int) -> bool:
    """The word says what form the reply takes, and is not its subject or a part of another noun."""
    if clause.at(at, "manner"):
        return True  # a case ending does the work of "in"
    after = clause.skip(at + 1, *_AFTER)
    if clause.at(at, "format.markdown") and clause.scope is Scope.REPLY and not clause.forbids(at):
        after = clause.skip(after, "passing.heading")
    ends_phrase = ("mark", "preposition", "conjunction", "without", "subordinator", "condition", "concession", "symbol")
    if after < clause.main.stop and not clause.at(after, *ends_phrase, "format", "standing", "negation", "other_than"):
        return False
    before = clause.skip(at - 1, *_BEFORE, "format", "conjunction.or", step=-1)
    if clause.negated and clause.at(after, "subordinator.relative"):
        return False  # "tables that have…" are only some
    named = any(clause.at(index, "noun.setting") for index in (*range(before + 1, at), at + 1))
    named |= (
        clause.at(at + 1, "blueprint")
        and (clause.has("pointer") or clause.verb_has("verb.follow"))
        and clause.scope is Scope.REPLY
    )
    if any(clause.at(index, "determiner.the", "pointer") for index in range(before + 1, at)) and not named:
        # "The JSON" is one that is already there.
        return (
            clause.at(at - 1, "pointer") and clause.at(before, "preposition.in") and clause.at(before - 1, "verb.reply")
        )
    if any(index < at for index in clause.find("preposition.about")) and not named:
        return False
    if clause.at(before, "preposition"):
        is_goal = clause.verb_has("goes") or (
            clause.verb_has("verb.shape", "verb.switch") and clause.scope is Scope.REPLY
        )
        return clause.at(before, "preposition.in", "preposition.as", "preposition.with", *["preposition.to"] * is_goal)
    is_bare = before == clause.verb and not (named or clause.has("only", "container") or clause.at(at, "format.plain"))
    if is_bare and clause.scope is not Scope.REPLY and clause.verb_has("verb.write", "verb.add"):
        return False  # "explain JSON" gives a subject, and "add a table" may well mean a database
    if clause.at(before, "amount", "unit") and clause.at(before + 1, "preposition.of"):
        return clause.scope is Scope.REPLY  # "a single line of JSON"
    if clause.at(before, "comma", "conjunction"):
        return clause.is_understood or clause.forbids(at)
    return before < clause.main.start or clause.at(
        before, "verb", "copula", "colon", "negation", "without", "other_than", "speaker", "noun.reply", "standing"
    )


def _between(one: str, other: str, one_whole: bool, other_whole: bool) -> Conflicting:
    pair = {one, other}
    if len(pair) == 1 or pair in ({"markdown", "table"}, {"csv", "table"}, {"html", "table"}, {"html", "xml"}):
        return Conflicting.NO
    if pair == {"markdown", "plain"}:
        return Conflicting.YES
    if pair in ({"plain", "table"}, {"plain", "csv"}):
        return Conflicting.MAYBE
    if (one in _DATA and one_whole) or (other in _DATA and other_whole):
        return Conflicting.YES
    return Conflicting.MAYBE if "plain" in pair else Conflicting.NO


def _against_boundary(constraint: Format, other: Boundary) -> Conflicting:
    if other.forbidden or not constraint.whole or not set(constraint.names) <= set(_OPENERS):
        return Conflicting.NO
    marks = "".join((_CLOSERS if other.at_end else _OPENERS)[name] for name in constraint.names)
    edges = [template[-1][-1:] if other.at_end else template[0][:1] for template in other.templates]
    return Conflicting.NO if any(edge and edge in marks for edge in edges) else Conflicting.YES


def _verify_present(name: str, whole: bool, answer: ReplyText) -> Result:
    if name == "plain":
        return _verify_absent("markdown", answer)
    if name == "markdown":
        return KEPT if syntax.markdown_in(answer.text) else unchecked("text with no markup is Markdown too")
    if name == "table":
        found = syntax.has_table(answer.text)
        return (
            unchecked("the reply may hold a table") if found is None else KEPT if found else broken("it has no table")
        )
    is_valid = syntax.PARSERS[name]
    valid = is_valid(answer.unfenced)
    if valid:
        return KEPT
    if valid is None:
        return unchecked(f"the reply could not be tested for {_TITLES[name]}")
    if any(is_valid(block) for block in answer.code_blocks):
        return broken(f"it has text outside the {_TITLES[name]}") if whole else KEPT
    if name in ("csv", "html") and not whole:
        return unchecked(f"a part of the reply may be {_TITLES[name]}")
    if not whole and (answer.code_blocks or any(mark in answer.text for mark in _OPENERS.get(name, ":"))):
        return unchecked(f"a part of the reply may be {_TITLES[name]}")
    return broken(f"it is not valid {_TITLES[name]}")


def _verify_absent(name: str, answer: ReplyText) -> Result:
    if name == "markdown":
        if syntax.is_json(answer.text):
            return KEPT  # markup inside its strings is data
        markup = syntax.markdown_in(answer.text)
        return broken(f"it has Markdown ({markup})") if markup else KEPT
    if name == "table":
        return broken("it has a table") if syntax.has_table(answer.without_code) else KEPT
    if name == "csv" and not answer.text.startswith("```csv"):
        return unchecked("prose can look like CSV") if syntax.is_csv(answer.unfenced) else KEPT
    if name == "yaml" and not answer.text.startswith(("```y", "---")):
        return unchecked("prose can be valid YAML") if syntax.PARSERS[name](answer.unfenced) else KEPT
    return broken(f"it is {_TITLES[name]}") if syntax.PARSERS[name](answer.unfenced) else KEPT
