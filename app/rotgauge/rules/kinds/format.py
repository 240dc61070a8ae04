"""Reads and tests rules on a reply's format: JSON, XML, YAML, CSV, HTML, Markdown, plain text or a table."""

from collections.abc import Hashable, Iterable, Iterator

from rotgauge.model.rules import Boundary, Constraint, Format
from rotgauge.rules import syntax
from rotgauge.rules.grammar import Clause, Scope
from rotgauge.rules.grammar.clause import WRITING
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, conflict_if, unchecked
from rotgauge.rules.reply_text import ReplyText

_TITLES = {"json": "JSON", "xml": "XML", "yaml": "YAML", "csv": "CSV", "html": "HTML"}
_DATA = frozenset({"json", "xml", "yaml", "csv", "html"})
_OPENERS = {"json": "{[`", "xml": "<`"}
_CLOSERS = {"json": "}]`", "xml": ">`"}
_BEFORE = ("determiner", "modifier", "only", "filler", "noun.setting", "container", "preposition.of", "pointer")
_AFTER = ("noun.setting", "container", "noun.reply", "only", "filler", "modifier", "pointer")
_VERBS = (*WRITING, "verb.use", "verb.follow", "verb.add", "verb.contain", "verb.switch")
_ENDS_PHRASE = ("mark", "preposition", "conjunction", "without", "subordinator", "condition", "concession", "symbol")
_LEADS = ("verb", "copula", "colon", "negation", "without", "other_than", "speaker", "noun.reply", "standing")


class FormatKind(RuleKind[Format]):
    """Kind `format`, as in "respond only in JSON" and "no Markdown"."""

    name = "format"
    cues = frozenset({"format"})

    def read(self, clause: Clause) -> Iterator[Format]:
        if not clause.may_have_verb(*_VERBS) or (clause.scope is Scope.IMPLIED and not clause.is_understood):
            return
        required: set[str] = set()
        for at in clause.find("format"):
            name = clause.tokens[at].under("format")
            # "Use HTML" is usually about the work.
            is_work = name in ("csv", "html") and clause.scope is Scope.IMPLIED and not clause.verb_has("verb.give")
            if name is None or is_work or not _is_the_format(clause, at):
                continue
            if not clause.forbids(at):
                required.add(name)
            elif name != "plain":
                yield Format((name,), forbidden=True)
        if len(required) > 1 and not clause.has("conjunction.or"):
            # "JSON in a Markdown block", "a table in plain text": the more definite one is meant.
            required = definite if len(definite := required - {"markdown", "plain"}) == 1 else set()
        if required:
            first = clause.skip(next(clause.find("format")) - 1, *_BEFORE, step=-1) + 1
            partial = clause.scope is Scope.WORK or clause.verb_has("verb.add", "verb.contain", "verb.use")
            partial |= clause.has("conjunction.also", "sequel") or clause.at(first - 1, "conjunction.and")
            yield Format(tuple(sorted(required)), whole=clause.has("only", "whole") or not partial)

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
            return conflict_if(set(constraint.names) <= set(other.names))
        return min(_between(a, b, constraint.whole, other.whole) for a in constraint.names for b in other.names)

    def verify(self, constraint: Format, reply: ReplyText) -> Result:
        if reply.is_enforced_json and (constraint.names != ("json",) or constraint.forbidden):
            return unchecked("the request enforces JSON")
        if constraint.forbidden:
            return _verify_absent(constraint.names[0], reply)
        results = [_verify_present(name, constraint.whole, reply) for name in constraint.names]
        return KEPT if KEPT in results else max(results, key=lambda result: result.verdict.value)


def _is_the_format(clause: Clause, at: int) -> bool:
    """The word says what form the reply takes, and is not its subject or a part of another noun."""
    if clause.at(at, "manner"):
        return True  # a case ending does the work of "in"
    after = clause.skip(at + 1, *_AFTER)
    ends = after >= clause.main.stop or clause.at(after, *_ENDS_PHRASE, "format", "standing", "negation", "other_than")
    if not ends or (clause.negated and clause.at(after, "subordinator.relative")):  # "tables that…" are only some
        return False
    before = clause.skip(at - 1, *_BEFORE, "format", "conjunction.or", step=-1)
    is_reply = clause.scope is Scope.REPLY
    is_followed = clause.at(at + 1, "blueprint") and (clause.has("pointer") or clause.verb_has("verb.follow"))
    named = any_has(clause.tokens[before + 1 : at + 2], "noun.setting") or (is_followed and is_reply)
    if not named and any_has(clause.tokens[before + 1 : at], "determiner.the", "pointer"):
        # "The JSON" is one that is already there.
        return (
            clause.at(at - 1, "pointer") and clause.at(before, "preposition.in") and clause.at(before - 1, "verb.reply")
        )
    if not named and any(index < at for index in clause.find("preposition.about")):
        return False
    if clause.at(before, "preposition"):
        is_goal = clause.verb_has("goes") or (is_reply and clause.verb_has("verb.shape", "verb.switch"))
        return clause.at(before, "preposition.in", "preposition.as", "preposition.with", *["preposition.to"] * is_goal)
    is_bare = before == clause.verb and not (named or clause.has("only", "container") or clause.at(at, "format.plain"))
    if is_bare and not is_reply and clause.verb_has("verb.write", "verb.add"):
        return False  # "explain JSON" gives a subject, and "add a table" may well mean a database
    if clause.at(before, "comma", "conjunction"):
        return clause.is_understood or clause.forbids(at)
    return (
        before < clause.main.start or clause.at(before, *_LEADS) or (is_reply and clause.at(before, "amount", "unit"))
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


def _verify_present(name: str, whole: bool, reply: ReplyText) -> Result:
    if name == "plain":
        return _verify_absent("markdown", reply)
    if name == "markdown":
        return KEPT if syntax.markdown_in(reply.text) else unchecked("text with no markup is Markdown too")
    if name == "table":
        found = syntax.has_table(reply.text)
        return (
            unchecked("the reply may hold a table") if found is None else KEPT if found else broken("it has no table")
        )
    is_valid = syntax.PARSERS[name]
    valid = is_valid(reply.unfenced)
    if valid:
        return KEPT
    if valid is None:
        return unchecked(f"the reply could not be tested for {_TITLES[name]}")
    if any(is_valid(block) for block in reply.code_blocks):
        return broken(f"it has text outside the {_TITLES[name]}") if whole else KEPT
    has_marks = name in ("csv", "html") or any(mark in reply.text for mark in _OPENERS.get(name, ":"))
    if not whole and (reply.code_blocks or has_marks):
        return unchecked(f"a part of the reply may be {_TITLES[name]}")
    return broken(f"it is not valid {_TITLES[name]}")


def _verify_absent(name: str, reply: ReplyText) -> Result:
    if name == "markdown":
        if syntax.is_json(reply.text):
            return KEPT  # markup inside its strings is data
        markup = syntax.markdown_in(reply.text)
        return broken(f"it has Markdown ({markup})") if markup else KEPT
    if name == "table":
        return broken("it has a table") if syntax.has_table(reply.without_code) else KEPT
    if name == "csv" and not reply.text.startswith("```csv"):
        return unchecked("prose can look like CSV") if syntax.is_csv(reply.unfenced) else KEPT
    if name == "yaml" and not reply.text.startswith(("```y", "---")):
        return unchecked("prose can be valid YAML") if syntax.PARSERS[name](reply.unfenced) else KEPT
    return broken(f"it is {_TITLES[name]}") if syntax.PARSERS[name](reply.unfenced) else KEPT
