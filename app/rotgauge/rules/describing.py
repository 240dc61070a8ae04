"""Describes a constraint in plain words, such as "must have at most 99 words"."""

from math import isinf

from msgspec import structs

from rotgauge.model.action_rules import ActionRule, ReplyShape
from rotgauge.model.rules import Boundary, Constraint, Format, Language, Schema
from rotgauge.rules.actions.describing import describe as describe_actions
from rotgauge.rules.kinds.declared import Pattern
from rotgauge.rules.kinds.measures.constraints import Detail, Length, Range, Title
from rotgauge.rules.kinds.wording import constraints as wording
from rotgauge.rules.stances.setting import Setting
from rotgauge.rules.stances.stance import Stance

_CASES = {"lower": "all in lower case", "upper": "all in capitals", "mixed": "capitalised as usual"}


def describe(kind: str, constraint: Constraint) -> str:
    """As "must be json". A kind with no wording here gets its fields."""
    if isinstance(constraint, ActionRule | ReplyShape):
        return describe_actions(constraint)
    must = "must not" if getattr(constraint, "forbidden", False) else "must"
    words = _demand(kind, constraint)
    if words:
        return f"{must} {words}"
    fields = ((key, value) for key, value in structs.asdict(constraint).items() if value not in (None, "", ()))
    return "; ".join(f"{key}: {' '.join(map(str, v)) if isinstance(v, tuple) else v}" for key, v in fields)


def _demand(kind: str, constraint: Constraint) -> str | None:
    match constraint:
        case Pattern():
            return f"match /{constraint.regex}/"
        case Schema():
            return "be JSON that fits the schema"
        case Format():
            return f"{'be' if constraint.whole else 'hold'} {' or '.join(constraint.names)}"
        case Language():
            return "be in " + (
                f"language {' or '.join(constraint.codes)}" if constraint.codes else "the user's language"
            )
        case Boundary():
            phrases = tuple("...".join(pieces) for pieces in constraint.templates)
            return f"{'end' if constraint.at_end else 'start'} with {_quoted(phrases)}"
        case Length():
            return f"have {_amount(constraint.least, constraint.most)} {constraint.unit}"
        case Range():
            return f"have {_amount(constraint.least, constraint.most)} {kind.replace('-', ' ')}"
        case Title():
            return "have a title" + (f" in {'...'.join(constraint.marks)}" if constraint.marks else "")
        case Detail():
            return "be brief" if constraint.brief else "be detailed"
        case wording.Case():
            return f"be {_CASES[constraint.letters]}"
        case wording.Words():
            listed = _quoted(constraint.words, "or" if constraint.either else "and")
            return f"have {_amount(constraint.floor, constraint.most)} uses of {listed}"
        case wording.Punctuation():
            return f"have {_amount(constraint.floor, constraint.most)} punctuation marks ({constraint.mark})"
        case wording.Counted():
            return f"have {_amount(constraint.floor, constraint.most)} {kind.replace('-', ' ')}"
        case wording.Contains():
            return f"contain {_quoted(constraint.phrases) or f'a {constraint.feature}'}"
        case wording.Wrapped():
            return f"stand between {constraint.opener} and {constraint.closer}"
        case wording.Choice():
            return f"{'be' if constraint.alone else 'hold'} {_quoted(constraint.options)}"
        case wording.Echo():
            return "repeat the request"
        case wording.ParagraphStart():
            which = "the last paragraph" if constraint.paragraph < 0 else f"paragraph {constraint.paragraph}"
            return f'start {which} with "{constraint.phrase}"'
        case wording.ToolUse():
            return f"call {constraint.name or 'a tool'}"
        case Setting(span=(low, high)):
            unit = constraint.name.removeprefix("number").strip()
            return f"keep to {_span(low, high)} {unit.upper() if len(unit) == 3 else unit}".rstrip()
        case Stance() | Setting():
            return "take this action"  # its fields are word stems, which nobody should have to read
    return None


def _quoted(phrases: tuple[str, ...], joint: str = "or") -> str:
    return f" {joint} ".join(f'"{phrase}"' for phrase in phrases)


def _span(low: float, high: float) -> str:
    if low == high:
        return f"exactly {low:,g}"
    return f"at most {high:,g}" if isinf(low) else f"at least {low:,g}" if isinf(high) else f"{low:,g} to {high:,g}"


def _amount(least: int, most: int | None) -> str:
    if most is None:
        return f"{least:,} or more"
    if least == most:
        return f"exactly {most:,}" if most else "no"
    return f"{least:,} to {most:,}" if least else f"at most {most:,}"
