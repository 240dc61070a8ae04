"""Tests the two kinds of rule that only the settings can state: a regular expression and a JSON Schema."""

import json

from rotgauge.model.rules import Constraint, Schema
from rotgauge.rules.kinds.base import KEPT, Result, RuleKind, broken, unchecked
from rotgauge.rules.reply_text import ReplyText


class Pattern(Constraint, frozen=True):
    """A regular expression that the reply must match, or must not."""

    regex: str
    """Searched for anywhere in the reply."""
    forbidden: bool = False


class PatternKind(RuleKind[Pattern]):
    """Kind `regex`. The match has a time limit."""

    name = "regex"

    def verify(self, constraint: Pattern, reply: ReplyText) -> Result:
        from rotgauge.text.timed_regex import matches

        try:
            found = matches(constraint.regex, reply.text)
        except TimeoutError:
            return unchecked("the pattern took too long")
        if found is constraint.forbidden:
            return broken("it matches the forbidden pattern" if found else "it does not match the pattern")
        return KEPT


class SchemaKind(RuleKind[Schema]):
    """Kind `json-schema`. The validation has a time limit."""

    name = "json-schema"

    def verify(self, constraint: Schema, reply: ReplyText) -> Result:
        from rotgauge.text.timed_schema import fault_in

        try:
            value = json.loads(reply.unfenced, parse_constant=_refuse)
        except ValueError:
            return broken("it is not JSON")
        except RecursionError:
            return unchecked("it is nested too deeply")
        try:
            fault = fault_in(value, constraint.json_schema)
        except (TimeoutError, RecursionError, OverflowError):
            return unchecked("the schema took too long")
        return broken(fault) if fault else KEPT


def _refuse(constant: str) -> None:
    raise ValueError("NaN and Infinity are not JSON")


KINDS = (PatternKind(), SchemaKind())
