"""Chooses the rules that a reminder restates, and puts them in order.

1. Those that were broken, the latest and then the most often broken first.
2. Those that are pinned, even beyond five.
3. Those that bear on the agent's latest actions: the same program, path or tool, and then the same kind of action.
4. Declared, project and own rules, each with the most emphatic first.
5. Plain orders from the rule files and the system prompt, chosen by wording alone.

A declared rule about actions that has no `text` is described.
"""

from collections.abc import Collection, Sequence
from itertools import takewhile

from msgspec import structs

from rotgauge.actions import ActionReader
from rotgauge.conversations import speaks_of_summary
from rotgauge.model.action_rules import ACTION, REPLY_SHAPE, ActionRule, Match
from rotgauge.model.actions import Action
from rotgauge.model.context import Kind, Role
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.rules import Layer, Origin, Rule, Ruling, Verdict
from rotgauge.model.size import entries_before
from rotgauge.model.turn import Step, Turn
from rotgauge.remedies.notes import plain, revives
from rotgauge.rules import verify_turn
from rotgauge.rules.actions.matching import is_occasion, matches
from rotgauge.rules.directives import LONGEST_LINE
from rotgauge.settings import Settings

RECENT_ENTRIES = 8
"""What the agent is doing is read from the replies among this many of the last messages."""
_ORIGINS = (Origin.DECLARED, Origin.PROJECT, Origin.OWN)
_AUTHORITY = {layer: rank for rank, layer in enumerate(Layer)}


def repeatable(turn: Turn, lost: set[str]) -> list[Rule]:
    """The user's rules that may be restated. `lost` has the sentences that lost a conflict."""
    return [
        rule
        for rule in turn.rulebook.rules
        if rule.origin is not Origin.CLIENT
        and rule.layer is not Layer.TOOL
        and (rule.worded or rule.kind in (ACTION, REPLY_SHAPE))
        and (rule.is_tested or not rule.text.rstrip("* ").endswith(":"))  # a lead-in says nothing without its list
        and not (lost and revives(plain(rule.text), lost))
        and not _is_only_in_summary(rule, turn)
    ]


def _is_only_in_summary(rule: Rule, turn: Turn) -> bool:
    """A summary travels under the user's role, and can quote a tool's output."""
    if not (turn.was_compacted and rule.origin is Origin.OWN and rule.layer is Layer.USER) or rule.item is None:
        return False
    is_known = any(rule.id in note.rules for note in turn.ledger.notes)
    return not is_known and turn.context.messages[rule.item].fact(speaks_of_summary)


def times_broken(rule: Rule, turn: Turn) -> int:
    return tally.broken if (tally := turn.tallies.get(rule.id)) else 0


def fits_a_line(rule: Rule) -> bool:
    return len(plain(rule.text)) <= LONGEST_LINE


def latest_breaks(turn: Turn, rules: Sequence[Rule], settings: Settings) -> list[Ruling]:
    """The rules that the reply just before this request broke.

    The reply is tested again from the request's own history. So no text of it has to be stored, and the answer is the
    same at every capture level, after a restart and on another replica.
    """
    suspects = [rule for rule in rules if times_broken(rule, turn)] if turn.slipping else []
    if not suspects or turn.change.step is Step.BRANCHED:
        return []
    new = range(turn.change.first_new, len(turn.entries))
    replies = [at for at in new if turn.entries[at].message.role is Role.ASSISTANT]
    if not replies:
        return []
    run = takewhile(lambda at: turn.entries[at].message.role is Role.ASSISTANT, range(replies[-1], new.start - 1, -1))
    start = min(run)
    messages = tuple(entry.message for entry in turn.entries[start : replies[-1] + 1])
    calls = any(block.kind is Kind.TOOL_CALL and not block.hosted for message in messages for block in message.blocks)
    reply = Reply(status=200, stop=Stop.TOOL_CALLS if calls else Stop.END, messages=messages)
    context = structs.replace(turn.context, messages=turn.context.messages[: turn.entries[start].item or 0])
    earlier = structs.replace(turn, context=context, entries=entries_before(turn.entries, start))
    return [ruling for ruling in verify_turn(earlier, reply, suspects, settings) if ruling.verdict is Verdict.BROKEN]


def ranked(turn: Turn, rules: Sequence[Rule], just_broken: Collection[int], settings: Settings) -> list[Rule]:
    """The broken rules first, then those that bear on the latest actions, then declared, project and own rules."""
    start, offers_tools = len(turn.entries) - RECENT_ENTRIES, bool(turn.context.toolbox.tools)
    history = ActionReader(settings).history(turn.entries, offers_tools=offers_tools, start=start)
    actions = [past.action for past in reversed(history)]

    def rank(rule: Rule) -> tuple[int, ...]:
        return (
            rule.id not in just_broken,
            -times_broken(rule, turn),
            -_bearing(rule, actions),
            _ORIGINS.index(rule.origin),
            not rule.emphatic,
            _AUTHORITY[rule.layer],
            not rule.is_tested,
            rule.position,
        )

    return sorted(rules, key=rank)


def _bearing(rule: Rule, actions: Sequence[Action]) -> int:
    """2 if the agent is at the rule's own commands, files or tools, 1 if it does that kind of thing, and else 0."""
    constraint = rule.constraint
    if not isinstance(constraint, ActionRule):
        if any(action.words and f"`{action.words[0]}" in rule.text for action in actions):
            return 2
        # A rule about text is tested on the answer, and one about a reply's shape on its calls.
        return int(rule.is_tested and bool(actions) == (rule.kind == REPLY_SHAPE))
    own = (*constraint.never, *constraint.when, *constraint.since, *constraint.before)
    subjects = [subject for match in own if (subject := _subject(match)) != Match()]
    if any(matches(subject, action, required=True) for subject in subjects for action in actions):
        return 2
    return int(any(is_occasion(match, action) for match in own for action in actions))


def _subject(match: Match) -> Match:
    """Only its programs, paths and tools: `git status` leads up to `git push`, and reading a file to editing it."""
    programs = tuple(command.partition(" ")[0] for command in match.command)
    return Match(tool=match.tool, command=programs, path=() if "*" in match.path else match.path)
