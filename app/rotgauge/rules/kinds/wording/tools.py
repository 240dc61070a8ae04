"""Reads and tests rules that require a tool in every turn, or forbid it."""

import re
from collections.abc import Iterator
from itertools import chain

from rotgauge.catalogue.clients import user_speaks
from rotgauge.model.context import Kind, Message
from rotgauge.model.rules import Constraint
from rotgauge.rules.grammar import Clause, Scope
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, conflict_if, unchecked
from rotgauge.rules.kinds.wording.constraints import ToolUse
from rotgauge.rules.reply_text import ReplyText

_IDLE = ("determiner", "filler", "standing", "pointer", "whatsoever")
_TAIL = (*_IDLE, "tool", "beforehand", "noun.reply", "preposition.in", "preposition.about", "times.some", "stop")
_NO_NAMES = (*_TAIL, "preposition", "condition", "conjunction", "particle")
_NAME = re.compile(r"[A-Za-z][\w.-]{0,79}")
_MOST_TOOLS = 10


class ToolKind(RuleKind[ToolUse]):
    """Kind `tool`, as in "never call delete_user"."""

    name = "tool"
    cues = frozenset({"tool.plain", "verb.call", "name", "quote"})
    also_cues = frozenset({"predicate.banned", "negation", "standing", "without", "beforehand"})
    scopes = frozenset(Scope)
    tests_calls = True

    def read(self, clause: Clause) -> Iterator[ToolUse]:
        if clause.is_under(Scope.PART):
            return
        without = next((at for at in clause.find("without") if clause.verb_has("verb.reply")), None)
        if without is not None:
            start = clause.skip(without + 1, "verb.use", "verb.call", "verb.insert")
        elif clause.verb is not None and clause.verb_has("verb.call", "verb.use", "verb.run"):
            start = clause.skip(clause.verb + 1, "verb.call", "verb.use")  # "calling X is forbidden"
        elif clause.negated and clause.has("tool.plain") and (clause.verb is None or _makes_calls(clause)):
            start = clause.skip(clause.target.start, "verb.call", "verb.use")
        else:
            return
        names, end = _names(clause, start)
        forbidden = clause.negated != (without is not None)
        # "Use the search tool to find files" is advice on what it is for.
        end = clause.skip(end, *_TAIL, *(("inquiry",) if clause.has("beforehand") else ()))
        end += end < len(clause.tokens) and clause.tokens[end].text == "first"
        if end < len(clause.tokens) and not clause.at(end, "mark", "conjunction", "concession", "condition"):
            return
        if not forbidden and (clause.at(end, "colon") or clause.has("conjunction.or", "only")):
            return
        if forbidden or clause.standing or clause.has("beforehand"):
            yield from (ToolUse(name, forbidden) for name in names if name or forbidden)

    def conflicts(self, constraint: ToolUse, other: Constraint) -> Conflicting:
        if not isinstance(other, ToolUse) or not constraint.forbidden or other.forbidden:
            return Conflicting.NO
        return conflict_if(constraint.name.lower() in ("", other.name.lower()))

    def verify(self, constraint: ToolUse, reply: ReplyText) -> Result:
        context = reply.context
        if not any(_is_named(tool.name, constraint.name) for tool in context.toolbox.tools):
            return unchecked("the request offers no such tool")
        calls = any(_calls(message, constraint.name) for message in reply.messages)
        if constraint.forbidden:
            if calls and context.forces_tool:
                return unchecked("the request forces a tool call")
            return broken("it calls a forbidden tool") if calls else KEPT
        if reply.calls_tools:
            return unchecked("the turn has not ended")
        if calls:
            return KEPT
        for message in chain(reversed(context.messages), reversed(context.held)):
            if _calls(message, constraint.name):
                return KEPT
            if user_speaks(message) and all(block.kind is not Kind.TOOL_RESULT for block in message.blocks):
                return broken("the turn ended without a call to the required tool")
        return unchecked("the start of the turn is not in the request")


def _makes_calls(clause: Clause) -> bool:
    return clause.verb_has("passing.make") and "call" in clause.sentence.text


def _names(clause: Clause, start: int) -> tuple[list[str], int]:
    """The tools named from here on, or one empty name for "any tools", and the index after them."""
    at = clause.skip(start, *_IDLE)
    if clause.at(start, "determiner.every") and clause.at(at, "preposition.of"):
        start = at = clause.skip(at + 1, *_IDLE)  # "any of the tools"
    noun = at if clause.at(at, "tool") else None
    if clause.at(at + 1, "conjunction") and clause.at(at, "tool") and clause.at(at + 2, "tool"):
        return [""], at + 3  # "functions or tools"
    at += noun is not None
    names: list[tuple[str, bool]] = []
    end = at
    while at < len(clause.tokens) and len(names) < _MOST_TOOLS:
        last = at
        while clause.sentence.text[clause.tokens[last].end :][:1] == "-" and last + 1 < len(clause.tokens):
            last += 1
        name = clause.source(at, last).strip("`\"'«»„“”").removesuffix("()")
        if not _NAME.fullmatch(name) or (clause.at(at, *_NO_NAMES) and "_" not in name):
            break
        names.append((name, clause.at(at, "quote")))
        end = last + 1 + 2 * (clause.sentence.text[clause.tokens[last].end :][:2] == "()")
        at = clause.skip(end, "comma", "conjunction.or", "conjunction.and", "determiner.the")
        if at == end:
            break
    if not names:
        is_plain = noun is not None and not any(clause.at(i, "pointer", "determiner.the") for i in range(start, noun))
        return [""] if is_plain and noun is not None and clause.at(noun, "tool.plain") else [], end
    if noun is not None or (clause.at(end, "tool") and (clause.at(start, "determiner.the") or names[0][1])):
        return [name for name, _ in names], end
    calls = clause.verb_has("verb.call")
    sure = [name for name, quoted in names if ("_" in name and not name.endswith("_case")) or (calls and quoted)]
    return sure if len(sure) == len(names) else [], end


def _is_named(own: str, wanted: str) -> bool:
    """Clients put a server's name before an MCP tool's."""
    own, wanted = own.lower(), wanted.lower()
    return not wanted or own == wanted or own.endswith((f"__{wanted}", f".{wanted}"))


def _calls(message: Message, name: str) -> bool:
    return any(block.kind is Kind.TOOL_CALL and _is_named(block.name or "", name) for block in message.blocks)
