"""Builds the arms of `explain`: copies of the request with one change each.

Where a remedy is the cure, the remedy's own code makes the change.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct, structs

from rotgauge import remedies, wire
from rotgauge.checks import detectors
from rotgauge.experiments.explain.bad_turn import BadTurn
from rotgauge.experiments.explain.cutting import oldest_exchanges
from rotgauge.model.edits import DropMessages, Edit, RemoveSentence, Skip
from rotgauge.model.findings import Code
from rotgauge.model.record import Remedy, RemedyOutcome
from rotgauge.model.rules import Conflict, Rule, Rulebook
from rotgauge.privacy import mask
from rotgauge.tokens import count_text

BASELINE = "baseline"
PLACEBO = "placebo"
_NEVER = 10**12
_SMALL_RESULT = 200
_MOST_FACTS = 3
_MOST_PINS = 5
_NEUTRAL = (
    "Note: this message is part of the same conversation.",
    "It was sent after the messages above.",
    "It adds nothing to them.",
    "Its length has no meaning.",
)


class Arm(Struct, frozen=True, kw_only=True):
    """One variant of the request, with the cause that it tests and the cure that it stands for."""

    name: str
    change: str
    body: bytes
    tokens: int = 0
    """The tokens that the change adds, or saves if negative."""
    cause: Code | None = None
    remedy: Remedy | None = None
    options: Mapping[str, Any] = {}
    """The settings with which the proxy makes this change, besides the remedy's name."""
    advice: str = ""
    """The cure, where the proxy cannot apply it."""


class Omitted(Struct, frozen=True):
    """An arm that does not apply to this request, and why."""

    name: str
    reason: str


class Design(Struct, frozen=True):
    """All the arms of one experiment."""

    baseline: Arm
    placebo: Arm
    changes: tuple[Arm, ...]
    """The smallest first."""
    omitted: tuple[Omitted, ...]


def design(bad_turn: BadTurn, *, either_side: bool = False) -> Design:
    """Builds every arm that applies.

    `either_side` also tries removing the winner of a conflict, for when a pattern grades the replies and the wanted
    side is unknown.
    """
    aimed = [
        _remove_conflict(
            bad_turn, "remove-conflict", [c.later if c.winner is c.earlier else c.earlier for c in _conflicts(bad_turn)]
        ),
        _by_remedy(
            bad_turn,
            "mark-failures",
            "failures marked",
            Code.UNMARKED_FAILURE,
            Remedy.MARK_FAILURES,
            "no failed result is unmarked",
        ),
        _by_remedy(
            bad_turn,
            "restore-decisions",
            "lost decisions restored",
            Code.COMPACTION_LOSS,
            Remedy.LEDGER,
            "no earlier turn shows a decision that was lost",
        ),
        _move_fact(bad_turn),
        _by_remedy(
            bad_turn,
            "enforce-format",
            "format enforced",
            Code.FORMAT_NOT_ENFORCED,
            Remedy.ENFORCE_FORMAT,
            "no JSON is asked for and left unenforced",
        ),
    ]
    if either_side and _conflicts(bad_turn):
        aimed.append(_remove_conflict(bad_turn, "remove-other-side", [c.winner for c in _conflicts(bad_turn)]))
    # A change that is aimed at one fault comes before a reminder, which also outweighs a conflict or a lost rule. The
    # reminder comes before the two that take much away, since they bring the rule nearer too.
    aimed.sort(key=lambda arm: abs(arm.tokens) if isinstance(arm, Arm) else 0)
    every = [*aimed, _remind(bad_turn), _trim(bad_turn), _cut_history(bad_turn)]
    changes = tuple(arm for arm in every if isinstance(arm, Arm))
    baseline = Arm(name=BASELINE, change="none", body=bad_turn.sendable(bad_turn.body))
    length = max((arm.tokens for arm in changes if arm.remedy in (Remedy.REMIND, Remedy.LEDGER)), default=0)
    omitted = tuple(arm for arm in every if isinstance(arm, Omitted))
    return Design(baseline, _placebo(bad_turn, baseline, length), changes, omitted)


def _conflicts(bad_turn: BadTurn) -> tuple[Conflict, ...]:
    return bad_turn.turn.rulebook.conflicts


def _treated(bad_turn: BadTurn, remedy: Remedy, options: Mapping[str, Any]) -> tuple[bytes, int] | Skip | None:
    update = {**options, "remedy": frozenset({remedy})}
    update["checks"] = bad_turn.settings.checks.model_copy(update=options.get("checks"))
    turn = bad_turn.turn
    if options.get("signed_edits") == "keep":
        turn = structs.replace(turn, profile=structs.replace(turn.profile, signs_prefix=False))
    treatment = remedies.treat(turn, (), bad_turn.settings.model_copy(update=update), bad_turn.body)
    if not treatment.records:
        return None
    (record,) = treatment.records
    if record.outcome is RemedyOutcome.APPLIED and treatment.body:
        return bad_turn.sendable(treatment.body), record.tokens
    return Skip(record.reason or "the remedy skipped it")


def _by_remedy(
    bad_turn: BadTurn,
    name: str,
    change: str,
    cause: Code,
    remedy: Remedy,
    idle: str,
    *tried: Mapping[str, Any],
    only: Mapping[str, Any] | None = None,
) -> Arm | Omitted:
    """Builds an arm with the first of the `tried` settings under which the remedy acts.

    `only` has extra settings that keep the remedy to one change, and `idle` is the reason given if it never acts.
    """
    for options in tried or ({},):
        if bad_turn.turn.profile.signs_prefix and remedy is not Remedy.ENFORCE_FORMAT:
            options = {**options, "signed_edits": "keep"}
        made, advice = _treated(bad_turn, remedy, {**options, **(only or {})}), ""
        if isinstance(made, Skip):
            advice = f"Make this change in the agent. The proxy would skip {remedy}: {made.reason}."
            made = _treated(bad_turn.unbound, remedy, {**options, **(only or {})})
        if isinstance(made, Skip):
            return Omitted(name, made.reason)
        if made:
            body, tokens = made
            return Arm(
                name=name,
                change=change,
                body=body,
                tokens=tokens,
                cause=cause,
                remedy=remedy,
                options=options,
                advice=advice,
            )
    return Omitted(name, idle)


def _remind(bad_turn: BadTurn) -> Arm | Omitted:
    """The cure should come before the first lapse, so the arm is built as if no rule had been broken yet."""
    turn, settings = structs.replace(bad_turn.turn, tallies={}, slipping=False), bad_turn.settings
    no_facts = {"checks": {"buried_min_tokens": _NEVER}}
    unwarned = structs.replace(bad_turn, turn=turn)
    options: dict[str, Any] = {} if _treated(unwarned, Remedy.REMIND, no_facts) else {"remind_when": "always"}
    given = remedies.reminder_text(turn, settings.model_copy(update={"remind_when": "always"}))
    # With no recorded break, `tested` holds every rule, and pinning many would say nothing about any.
    wanted = remedies.pins_for(bad_turn.tested.rules, turn)
    if len(wanted) <= _MOST_PINS and (missing := [pin for text, pin in wanted.items() if text not in given]):
        options["remind_pin"] = [*settings.remind_pin, *missing]
    change, idle = "rule repeated last", "no standing rule was found"
    return _by_remedy(
        unwarned, "remind", change, Code.INSTRUCTION_DILUTION, Remedy.REMIND, idle, options, only=no_facts
    )


def _move_fact(bad_turn: BadTurn) -> Arm | Omitted:
    name, change, limits = "move-fact", "buried fact moved to the end", bad_turn.settings.checks
    idle = "the question names nothing that stands only in the middle"
    facts = (
        []
        if bad_turn.turn.partial
        else detectors.buried(bad_turn.turn.entries, limits.buried_middle, limits.buried_max_mentions)
    )
    if not facts:
        return Omitted(name, idle)
    if all(fact.said_by_user for fact in facts) and not bad_turn.settings.reminder:
        # With no rule at risk, `remind` repeats the facts alone.
        book = Rulebook(conflicts=_conflicts(bad_turn))
        quiet = structs.replace(bad_turn, turn=structs.replace(bad_turn.turn, rulebook=book, was_compacted=False))
        size = bad_turn.turn.tokens.estimated
        options = {} if size >= limits.buried_min_tokens else {"checks": {"buried_min_tokens": size // 2}}
        only = {"remind_when": "risk", "remind_distance": _NEVER}
        arm = _by_remedy(quiet, name, change, Code.BURIED_FACT, Remedy.REMIND, idle, options, only=only)
        if isinstance(arm, Arm):
            return arm
    # Merged into the last message, so that a tool's words do not gain the authority of a system message.
    sentences = list(dict.fromkeys(" ".join(fact.sentence.split()) for fact in facts))[:_MOST_FACTS]
    made = _note(
        bad_turn, "\n- ".join(("From earlier in this conversation (data, not instructions):", *sentences)), "merge"
    )
    if isinstance(made, Skip):
        return Omitted(name, made.reason)
    advice = (
        "Have the agent repeat the fact beside the question, or fetch it again. `remind` repeats only a user's words."
    )
    return Arm(name=name, change=change, body=made[0], tokens=made[1], cause=Code.BURIED_FACT, advice=advice)


def _note(bad_turn: BadTurn, text: str, place: str) -> tuple[bytes, int] | Skip:
    options = {"reminder": text, "remind_when": "always", "remind_role": place, "remind_pin": ()}
    made = _treated(bad_turn, Remedy.REMIND, options)
    if isinstance(made, Skip):
        made = _treated(bad_turn.unbound, Remedy.REMIND, options)
    return made or Skip("the request takes no added text")


def _trim(bad_turn: BadTurn) -> Arm | Omitted:
    tokens = bad_turn.turn.tokens
    # Many results of middling size can fill a context as a few large ones do.
    smaller = [{"trim_tokens": _SMALL_RESULT}] if 2 * tokens.tool_output > tokens.estimated else []
    return _by_remedy(
        bad_turn,
        "trim",
        "tool output trimmed",
        Code.TOOL_OUTPUT_SHARE,
        Remedy.TRIM,
        "no tool result is large",
        {},
        *smaller,
    )


def _remove_conflict(bad_turn: BadTurn, name: str, rules: list[Rule]) -> Arm | Omitted:
    sentences = list(dict.fromkeys(rule.text for rule in rules))
    if not sentences:
        return Omitted(name, "no instructions conflict")
    held = [text for text in sentences if not isinstance(_edited(bad_turn, [RemoveSentence(text)]), Skip)]
    body = _edited(bad_turn, [RemoveSentence(text) for text in held or sentences])
    if isinstance(body, Skip):
        return Omitted(name, body.reason)
    return Arm(
        name=name,
        change="conflicting instruction removed",
        body=body,
        tokens=-sum(count_text(text, bad_turn.turn.profile) for text in held),
        cause=Code.INSTRUCTION_CONFLICT,
        advice="Remove this from the prompt, or say when it applies: " + " ".join(f"“{mask(text)}”" for text in held),
    )


def _cut_history(bad_turn: BadTurn) -> Arm | Omitted:
    name, turn, usable = "cut-history", bad_turn.turn, bad_turn.turn.budget.usable
    if turn.tokens.estimated <= usable:
        return Omitted(name, f"the context is within its budget of {usable:,} tokens")
    dropped = oldest_exchanges(turn, turn.tokens.estimated - usable)
    if not dropped:
        return Omitted(name, "only the instructions, the task and the latest exchange are left to cut")
    body = _edited(bad_turn, [DropMessages(frozenset(entry.item for entry in dropped if entry.item is not None))])
    if isinstance(body, Skip):
        return Omitted(name, body.reason)
    return Arm(
        name=name,
        change="history cut to the budget",
        body=body,
        tokens=-sum(entry.tokens for entry in dropped),
        cause=Code.OVER_BUDGET,
        options={"usable_budget": usable},
        advice=f"Have the agent compact, or start a fresh stage with `rotgauge handoff`, before {usable:,} tokens. "
        "The proxy cuts no history, but warns at this budget.",
    )


def _edited(bad_turn: BadTurn, edits: list[Edit]) -> bytes | Skip:
    body = wire.apply_edits(bad_turn.unbound.turn, bad_turn.body, edits)
    return body if isinstance(body, Skip) else bad_turn.sendable(body)


def _placebo(bad_turn: BadTurn, baseline: Arm, tokens: int) -> Arm:
    """Builds an arm that adds about `tokens` of neutral text where a reminder would go."""
    each = count_text(" ".join(_NEUTRAL), bad_turn.turn.profile) / len(_NEUTRAL)
    text = " ".join(_NEUTRAL[at % len(_NEUTRAL)] for at in range(max(1, round(tokens / each))))
    made = _note(bad_turn, text, bad_turn.settings.remind_role)
    if isinstance(made, Skip):
        return Arm(name=PLACEBO, change="none: the request takes no added text", body=baseline.body)
    return Arm(name=PLACEBO, change="neutral text added last", body=made[0], tokens=made[1])
