"""Says in plain words how a rule about actions is tested."""

import re

from rotgauge.model.action_rules import ActionRule, Match, ReplyForm, ReplyShape
from rotgauge.model.actions import Op
from rotgauge.rules.actions.vocabulary import data, things

_SHOWN = 4
_DOING = {Op.READ: "reading", Op.CREATE: "writing", Op.EDIT: "editing", Op.DELETE: "deleting"}
_SHAPES = {
    ReplyForm.ONE_CALL: "a reply makes at most one tool call",
    ReplyForm.NO_TEXT_BESIDE_CALL: "a reply that calls a tool has no text",
    ReplyForm.ONE_SHELL_BLOCK: "a reply has exactly one shell block",
}


def describe(rule: ActionRule | ReplyShape) -> str:
    """As "running `git commit` needs a test run first, since the last change to the code"."""
    if isinstance(rule, ReplyShape):
        return _SHAPES[rule.reply]
    if rule.never:
        return f"broken by {_listed(rule.never, 'or')}"
    when = _listed(rule.when, "or")
    if rule.confirmed:
        return f"broken by {when}, unless the user asked or agreed"
    if rule.must:
        return f"broken by {when} without {_listed(rule.must, 'or')}"
    if rule.after:
        return f"broken by ending the turn after {when}, without {'also ' * rule.any_order}{_listed(rule.after, 'and')}"
    since = f" since last {_listed(rule.since, 'or')}" if rule.since else ""
    steps = _listed(rule.before, "and")
    return f"broken by {when} without first {steps.replace('a file', 'that file') if rule.same_path else steps}{since}"


def _listed(matches: tuple[Match, ...], joint: str) -> str:
    return f" {joint} ".join(map(_match, matches))


def _match(match: Match) -> str:
    if name := next((own.name for own in things() if own.name and own.match == match), None):
        return f"writing {name}" if match.text_regex else name
    doing = [_DOING[op] for op in match.op if op in _DOING]
    parts = []
    if match.tool:
        parts.append(f"calling {_some(match.tool)}")
    if match.command or match.command_regex or Op.RUN in match.op:
        parts.append(f"running {_some(match.command) or 'a command'}")
    if match.command_regex:
        parts.append(f"that matches {_some(match.command_regex, '/')}")
    if doing or match.path:
        parts.append(f"{'changing' if len(doing) > 2 else ' or '.join(doing) or 'touching'} {_paths(match.path)}")
    if match.text_regex or match.code:
        text = _text(match.text_regex) if match.text_regex else _some(match.code)
        parts.append(f"with {text}" if parts else f"writing {text}")
    if match.arguments:
        parts.append(f"{'' if parts else 'a call '}with arguments that fit {match.arguments}")
    if match.exceptions:
        others = (_paths(own.path) if own == Match(path=own.path) else _match(own) for own in match.exceptions)
        parts.append(f"(except {' or '.join(others)})")
    return " ".join(parts) or "any call"


def _text(patterns: tuple[str, ...]) -> str:
    for thing in things():
        if thing.match and thing.match.text_regex == patterns:
            return thing.name
    number = re.search(r"\{(\d+)\}", patterns[0])
    general = patterns[0].replace(number[1], "NUMBER") if number else patterns[0]
    for frame in data("frames")["common"]:
        if repr(general) in repr(frame["rule"]):
            return str(frame["name"]).replace("NUMBER", number[1] if number else "")
    return f"text that matches {_some(patterns, '/')}"


def _paths(patterns: tuple[str, ...]) -> str:
    lists = data("things")["paths"]
    named = [name for name, own in lists.items() if set(own) <= set(patterns)]
    rest = tuple(own for own in patterns if own != "*" and not any(own in lists[name] for name in named))
    return " or ".join(filter(None, [*(f"{name} files" for name in named), _some(rest)])) or "a file"


def _some(values: tuple[str, ...], mark: str = "`") -> str:
    more = f" or {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else ""
    return " or ".join(f"{mark}{own.removeprefix('* ')}{mark}" for own in values[:_SHOWN]) + more
