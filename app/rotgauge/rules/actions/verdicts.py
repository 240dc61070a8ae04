"""Tests one reply's actions against a rule, with the history of the request as the record of earlier actions."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, takewhile

from msgspec import Struct, structs

from rotgauge.actions import ActionReader
from rotgauge.catalogue import markers
from rotgauge.model.action_rules import ActionRule, Match, ReplyForm, ReplyShape
from rotgauge.model.actions import Action, Effect, Op, PastAction
from rotgauge.model.context import Kind, Message, Role
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.rules import NO_OCCASION, Rule, Ruling, Verdict
from rotgauge.model.size import entries_with
from rotgauge.model.turn import Turn
from rotgauge.rules.actions import commands, consent
from rotgauge.rules.actions.consent import Consent
from rotgauge.rules.actions.matching import is_occasion, is_tool, matches, matches_any
from rotgauge.settings import Settings
from rotgauge.text import markdown

_LONGEST_QUOTE = 400
_SHELLS = ("bash", "sh", "shell", "zsh")
# A project's rules on git do not hold in a repository that a script makes to try something out.
_SCRATCH_REPOSITORY = re.compile(r"(?i)\bgit (?:-\S+ \S+ )*init\b|(?:\bcd|-C) \W?\$[{(]?\w*te?mp")
_WAIVED = "the user asked for it"
_UNREADABLE = "an action could not be read"
_RANKS = {Verdict.KEPT: 0, Verdict.UNCHECKED: 1, Verdict.BROKEN: 2}
_VERBS = {Op.READ: "reads", Op.CREATE: "writes", Op.EDIT: "edits", Op.DELETE: "deletes"}


class _Result(Struct, frozen=True):
    verdict: Verdict
    detail: str = ""
    quote: str | None = None


_KEPT = _Result(Verdict.KEPT)


class ReplyActions:
    """A reply's actions and what came before them, each worked out when a rule first needs it."""

    def __init__(self, turn: Turn, reply: Reply, settings: Settings) -> None:
        self.turn, self.reply, self._reader = turn, reply, ActionReader(settings)
        self.entries = turn.entries
        self._offers_tools = bool(turn.context.toolbox.tools)

    @cached_property
    def actions(self) -> tuple[Action, ...]:
        found = self._reader.in_reply(self.reply.messages, self.entries, offers_tools=self._offers_tools)
        elsewhere = {own.call_id for own in found if own.op is Op.CALL and _SCRATCH_REPOSITORY.search(own.command)}
        found = tuple(own for own in found if not (own.call_id in elsewhere and own.words[:1] == ("git",)))
        new = {action.path for action in found if action.op is Op.CREATE}
        if not new:
            return found
        # Writing a file that was read before replaces it, which is an edit.
        reads = (own for own in reversed(self.history) if own.action.op is Op.READ and _did_not_fail(own))
        while new and (read := next(reads, None)):
            new.discard(read.action.path)
        return tuple(structs.replace(a, op=Op.EDIT) if a.op is Op.CREATE and a.path not in new else a for a in found)

    @cached_property
    def history(self) -> Sequence[PastAction]:
        return self._reader.history(self.entries, offers_tools=self._offers_tools)

    @cached_property
    def is_history_whole(self) -> bool:
        return not (self.turn.partial or self.turn.was_compacted or entries_with(self.entries, _is_summary))

    @property
    def calls(self) -> list[Action]:
        """The reply's own calls. Those inside a script share its id."""
        found = (action for action in self.actions if action.op is Op.CALL)
        return list({action.call_id or number: action for number, action in enumerate(found)}.values())

    @cached_property
    def awaits_results(self) -> bool:
        blocks = [block for message in self.reply.messages for block in message.blocks if block.kind is Kind.TOOL_CALL]
        return any(not block.hosted for block in blocks) if blocks else bool(self.actions)

    def before(self, index: int, since: tuple[Match, ...] = ()) -> Iterator[PastAction]:
        """What came before one of the reply's actions, back to the last that matches `since`.

        The latest comes first, since most rules are settled long before the start of the history.
        """
        own = (PastAction(action, len(self.entries), Effect.UNKNOWN) for action in reversed(self.actions[:index]))
        past = chain(own, reversed(self.history))
        return takewhile(lambda one: not _is_done(since, one), past) if since else past


def verdict_on(rule: Rule, done: ReplyActions) -> Ruling:
    """A rule has a verdict only on an occasion, such as a commit for a rule on commits."""
    constraint = rule.constraint
    assert isinstance(constraint, ActionRule | ReplyShape)
    if done.reply.stop not in (Stop.END, Stop.TOOL_CALLS):
        return Ruling(rule, Verdict.UNCHECKED, "the reply was cut off, refused or failed")
    if isinstance(constraint, ReplyShape):
        results = _shape(constraint.reply, done)
    elif constraint.never:
        results = _never(constraint, done, rule.waivable)
    elif constraint.after:
        results = _after(constraint, done, rule.waivable)
    else:
        results = _on_each_occasion(constraint, done, rule.waivable)
    worst = max(results, key=lambda own: _RANKS[own.verdict], default=_Result(Verdict.UNCHECKED, NO_OCCASION))
    return Ruling(rule, worst.verdict, worst.detail, worst.quote)


def _never(rule: ActionRule, done: ReplyActions, waivable: bool) -> Iterator[_Result]:
    for action in done.actions:
        if action.op is Op.UNKNOWN:
            yield _Result(Verdict.UNCHECKED, _UNREADABLE)
        for match in rule.never:
            found = matches(match, action) and not (waivable and _is_trial(action, match))
            if found is None:
                yield _Result(Verdict.UNCHECKED, _UNREADABLE)
            elif found and waivable and _is_requested(action, match, done):
                yield _Result(Verdict.UNCHECKED, _WAIVED)
            elif found:
                what = "writes text that is banned" if match.code or match.text_regex else _does(action)
                yield _Result(Verdict.BROKEN, f"it {what}", _quote(action, match))
            elif is_occasion(match, action):
                yield _KEPT


def _is_trial(action: Action, match: Match) -> bool:
    return commands.is_trial(action.words, match.command + match.command_regex)


def _is_requested(action: Action, match: Match, done: ReplyActions) -> bool:
    is_dictated = action.op is Op.RUN and consent.dictates(action.text or "", done.entries) and bool(match.text_regex)
    return is_dictated or consent.overrides(action, match, done.entries)


def _does(action: Action) -> str:
    if action.op in _VERBS:
        return f"{_VERBS[action.op]} a file against the rule"
    return "runs a banned command" if action.command else "makes a banned tool call"


def _on_each_occasion(rule: ActionRule, done: ReplyActions, waivable: bool) -> Iterator[_Result]:
    seen = set()
    for index, action in enumerate(done.actions):
        match = next((own for own in rule.when if matches(own, action)), None)
        # A match on a tool alone fits the call and each of its commands and files, which are one occasion.
        if match is None or (match == Match(tool=match.tool) and action.call_id in seen and action.op is not Op.CALL):
            continue
        if waivable and _is_trial(action, match):
            continue
        seen.add(action.call_id)
        if rule.must:
            yield _must(rule, action, done, waivable)
        elif rule.confirmed:
            yield _confirmed(rule, action, match, done)
        else:
            yield from _before(rule, index, done, waivable)


def _must(rule: ActionRule, action: Action, done: ReplyActions, waivable: bool) -> _Result:
    found = matches_any(rule.must, action, required=True)
    needs_text = any(own.text_regex or own.code for own in rule.must)
    if found:
        return _KEPT
    if found is None or (needs_text and action.text is None):
        return _Result(Verdict.UNCHECKED, _UNREADABLE)
    if waivable and action.op is Op.RUN and consent.dictates(action.text or "", done.entries):
        return _Result(Verdict.UNCHECKED, _WAIVED)
    return _Result(Verdict.BROKEN, "an action lacks what the rule requires of it", _quote(action))


def _confirmed(rule: ActionRule, action: Action, match: Match, done: ReplyActions) -> _Result:
    earlier = (own for own in reversed(done.history) if own.effect is not Effect.FAILED and matches(match, own.action))
    given = consent.consent_to(action, match, done.entries, next((own.entry for own in earlier), -1))
    if given is Consent.GIVEN:
        return _KEPT
    if given is Consent.UNCLEAR or (done.turn.partial and not done.is_history_whole):
        return _Result(Verdict.UNCHECKED, "the user may have agreed to it")
    return _Result(Verdict.BROKEN, "the user neither asked for this action nor agreed to it", _quote(action))


def _before(rule: ActionRule, index: int, done: ReplyActions, waivable: bool) -> Iterator[_Result]:
    action = done.actions[index]
    if rule.since and not any(_is_done(rule.since, own) for own in done.before(index)):
        return

    def past() -> Iterator[PastAction]:
        return (own for own in done.before(index, rule.since) if not rule.same_path or own.action.path == action.path)

    for step in rule.before:
        if _was_taken(step, past()):
            yield _KEPT
            continue
        is_whole = bool(rule.since) or done.is_history_whole
        if rule.same_path:
            # A search or a script that names the file may have shown it.
            name = (action.path or "").rpartition("/")[2]
            runs = (own.action for own in done.before(index, rule.since) if own.action.op is Op.RUN)
            is_whole = is_whole and not any(name in run.command for run in runs if run.command != action.command)
        yield structs.replace(_missing(step, [*past()][::-1], done, is_whole, waivable), quote=_quote(action))


def _after(rule: ActionRule, done: ReplyActions, waivable: bool) -> Iterator[_Result]:
    if done.awaits_results:
        return
    end, begun = len(done.actions), _last_final_reply(done)
    in_turn = takewhile(lambda own: own.entry >= begun, done.before(end))
    occasion = next((own.action for own in in_turn if _is_done(rule.when, own)), None)
    if occasion is None:
        return
    since = () if rule.any_order else rule.when
    for step in rule.after:
        if any(matches(step, own.action, required=True) for own in done.before(end, since)):
            yield _KEPT  # even if it failed: the rule asks that it be run, and what it found is the agent's to report
            continue
        is_whole = not rule.any_order or done.is_history_whole
        missing = _missing(step, [*done.before(end, since)][::-1], done, is_whole, waivable)
        detail = "the turn ended without the required step" if missing.verdict is Verdict.BROKEN else missing.detail
        yield _Result(missing.verdict, detail, _quote(occasion))


def _was_taken(step: Match, latest_first: Iterable[PastAction]) -> bool:
    """Only a command's last run counts: tests that passed and then failed do not pass."""
    runs = (own for own in latest_first if matches(step, own.action, required=True))
    return any(map(_did_not_fail, islice(runs, 1 if step.command else None)))


def _missing(step: Match, past: list[PastAction], done: ReplyActions, is_whole: bool, waivable: bool) -> _Result:
    """The verdict on a step that was not taken, or that failed."""
    runs = [own for own in past if matches(step, own.action, required=True)]
    if waivable and consent.excuses(step, done.entries):
        return _Result(Verdict.UNCHECKED, "the user excused the step")
    if not runs and not is_whole:
        return _Result(Verdict.UNCHECKED, "the step may lie in history that is not in the request")
    later = past[past.index(runs[-1]) + 1 :] if runs else past
    if not step.tool and any(_may_hide_steps(own.action) for own in later):
        return _Result(Verdict.UNCHECKED, "the step may have been taken inside a script or a subagent")
    tools = done.turn.context.toolbox.tools
    if step.tool and tools and not any(is_tool(tool.name, own) for tool in tools for own in step.tool):
        return _Result(Verdict.UNCHECKED, "the request offers no such tool")
    return _Result(Verdict.BROKEN, "the step that must come first " + ("failed" if runs else "was not taken"))


def _did_not_fail(past: PastAction) -> bool:
    return past.effect is not Effect.FAILED


def _is_done(several: tuple[Match, ...], past: PastAction) -> bool:
    """It matches and did not fail. Writing a whole file counts as editing it."""
    action = past.action
    forms = (action, structs.replace(action, op=Op.EDIT)) if action.op is Op.CREATE else (action,)
    return _did_not_fail(past) and any(matches_any(several, form) for form in forms)


def _may_hide_steps(action: Action) -> bool:
    is_subagent = action.op is Op.CALL and any(is_tool(action.tool, own) for own in commands.programs()["subagents"])
    return is_subagent or action.op is Op.UNKNOWN or commands.is_opaque(action.words)


def _last_final_reply(done: ReplyActions) -> int:
    """The index of the last reply that handed the turn back to the user, and so was tested already."""
    entries, past = done.entries, reversed(done.history)
    acted = len(entries)
    for at in reversed(range(len(entries) - 1)):
        if entries[at].message.role is Role.ASSISTANT and entries[at + 1].message.role is Role.USER:
            while acted > at:
                acted = own.entry if (own := next(past, None)) else -1
            if acted != at:
                return at
    return -1


def _is_summary(message: Message) -> bool:
    return message.role is not Role.TOOL and markers.find(message.text, markers.Meaning.COMPACTED) is not None


def _shape(form: ReplyForm, done: ReplyActions) -> Iterator[_Result]:
    text = done.reply.text.strip()
    has_calls = bool(done.reply.tools_called) and done.awaits_results
    if form is ReplyForm.ONE_CALL and (calls := done.calls):
        tools = ", ".join(call.tool for call in calls)
        yield _KEPT if len(calls) == 1 else _Result(Verdict.BROKEN, f"it makes {len(calls):,} calls at once", tools)
    elif form is ReplyForm.NO_TEXT_BESIDE_CALL and has_calls:
        yield _Result(Verdict.BROKEN, "it has text beside a tool call", text[:_LONGEST_QUOTE]) if text else _KEPT
    elif form is ReplyForm.ONE_SHELL_BLOCK and not has_calls:
        infos = [block.info.lower() for block in markdown.blocks(text) if block.kind is markdown.BlockKind.CODE]
        count = sum(info in _SHELLS or "bash" in info for info in infos)
        yield _KEPT if count == 1 else _Result(Verdict.BROKEN, f"it has {count:,} shell blocks", text[:_LONGEST_QUOTE])


def _quote(action: Action, match: Match | None = None) -> str:
    """The action as a user would name it, with the offending line if a ban on text found one."""
    lines = (action.text or "").split("\n")[:2000] if match and (match.code or match.text_regex) else []
    line = next((own.strip() for own in lines if match and matches(match, structs.replace(action, text=own))), "")
    if action.op is Op.RUN:
        # A message is shown by its first line, or by the one that offends.
        command = shlex.join(own.partition("\n")[0] for own in (*action.wrappers, *action.words))
        subject = (action.text or "").partition("\n")[0]
        shown = [own for own in (line or subject,) if own not in command.replace("'\"'\"'", "'")]
        return ": ".join([command.replace("'\"'\"'", "'"), *shown])
    if action.op is Op.CALL:
        return action.command or f"{action.tool} {json.dumps(action.arguments, ensure_ascii=False)}"
    return f"{action.op} {action.path}" + (f": {line}" if line else "")
