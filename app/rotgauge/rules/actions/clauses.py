"""Builds an `ActionRule` from the commands, paths and other literals that a frame matched in a clause."""

from functools import cache, cached_property
from typing import Any

from msgspec import structs

from rotgauge.model.action_rules import ActionRule, Match
from rotgauge.model.actions import Action, Op
from rotgauge.rules.actions import patterns
from rotgauge.rules.actions.literals import Literal
from rotgauge.rules.actions.matching import WRITES, matches
from rotgauge.rules.actions.tables import matches_of
from rotgauge.rules.actions.vocabulary import things, with_lists, word

_TEXTS = ("code", "tool", "text")


class FittedFrame:
    """A frame with what it matched in one clause. `in_commit`: that stands in a section on commit messages."""

    def __init__(self, frame: dict[str, Any], groups: dict[str, list[Literal]], sentence: str, in_commit: bool) -> None:
        self._frame, self._groups, self._sentence, self._in_commit = frame, groups, sentence, in_commit

    @cached_property
    def orders(self) -> list[Action]:
        """The commands that it asks for."""
        literals = (own for own in self._literals("wanted", "before", "after") if own.type == "command")
        commands = (words for own in literals for words in patterns.commands_in(own.text))
        return [Action(op=Op.RUN, words=words, command=" ".join(words)) for words in commands]

    @property
    def also_replies(self) -> bool:
        return not self._place and any(own.thing and own.thing.also_replies for own in self._literals("never"))

    def rule(self) -> ActionRule | None:
        """None if the literals give nothing that can be tested."""
        if "never" in self._groups:
            rule = ActionRule(never=tuple(map(self._allowing_orders, self._banned())))
        elif self._place:
            return None  # only a ban can be narrowed to a place
        else:
            rule = self._demand()
        is_whole = rule.never or (rule.when and (rule.must or rule.before or rule.after or rule.confirmed))
        return rule if is_whole else None

    def _demand(self) -> ActionRule:
        when = _actions(self._literals("when"), WRITES)
        if "when" not in self._groups and "when" in self._frame:
            when = matches_of("when", with_lists(self._frame["when"]))
        steps = tuple(step for own in self._literals("before", "after") for step in patterns.steps(own))
        if "before" in self._groups:
            # A check must be run again after an edit. A tool that must be called first need not.
            is_check = all(match.command for match in (*when, *steps))
            return ActionRule(when=when, before=steps, since=(_code_change(),) if is_check else ())
        if "after" in self._groups:
            return ActionRule(when=when or (_code_change(),), after=steps)
        if flags := [own.text for own in self._literals("must") if own.type == "flag"]:
            return ActionRule(when=when, must=(Match(command=tuple(f"* {flag}" for flag in flags)),))
        if "must" in self._groups:
            # "Add `x` to tests" is advice for some tests, but every commit and every new file can hold a text.
            when = tuple(match for match in when if match.command or match.op == (Op.CREATE,))
            return ActionRule(when=when, must=tuple(patterns.written(self._literals("must"), in_message=True)))
        if self._frame.get("confirmed"):
            return ActionRule(when=when, confirmed=True)
        names_only_manager = len(self.orders) == 1 and word("only_manager").search(self._sentence)
        return ActionRule(never=patterns.rival_installers(self.orders[0].command) if names_only_manager else ())

    def _banned(self) -> list[Match]:
        literals, place = self._literals("never"), self._place
        if not any(own.type in _TEXTS for own in literals):
            ops = tuple(map(Op, self._frame.get("op", WRITES)))
            return [] if place and not place.command else list(_actions(literals, ops))
        # "Use `compat.tomllib`, not `tomllib`" would be broken by what it asks for.
        wanted = " ".join(own.text for own in self._literals("wanted"))
        literals = [own for own in literals if own.text not in wanted]
        if "purpose" in self._groups:  # "use `Path`, not `str`, for paths" leaves `str` its other uses
            literals = [own for own in literals if not own.text.isalpha()]
        if self._in_commit and not place:
            place = Match(command=("git commit",))
        named = [own.thing.match for own in literals if own.thing and own.thing.match]
        spelled = patterns.written(literals, in_message=bool(place and place.command))
        placed = (patterns.placed(match, place) if place else match for match in (*named, *spelled))
        return [match for match in placed if match]

    def _allowing_orders(self, match: Match) -> Match:
        """A ban on `git push` leaves out the `git push --dry-run` that its own clause asks for."""
        allowed = tuple(order.command for order in self.orders if matches(match, order))
        return structs.replace(match, exceptions=(Match(command=allowed),)) if allowed else match

    @cached_property
    def _place(self) -> Match | None:
        literals = self._literals("place")
        if paths := patterns.paths(literals):
            return Match(op=(Op.CREATE, Op.EDIT), path=paths)
        return next((own.thing.match for own in literals if own.thing), None)

    def _literals(self, *keys: str) -> list[Literal]:
        return [own for key in keys for own in self._groups.get(key, ())]


def _actions(literals: list[Literal], ops: tuple[Op, ...]) -> tuple[Match, ...]:
    commands, paths = patterns.banned_commands(literals), patterns.paths(literals)
    tools = tuple(own.text for own in literals if own.type == "tool")
    has_flag = any(own.type == "flag" for own in literals)
    named = [own.thing.match for own in literals if own.thing and own.thing.match and not has_flag]
    spelled = (commands and Match(command=commands), paths and Match(op=ops, path=paths), tools and Match(tool=tools))
    return (*named, *(match for match in spelled if match))


@cache
def _code_change() -> Match:
    """An edit to any file of the project but its prose."""
    return next(own.match for own in things() if own.type == "action" and own.match and own.match.op == WRITES)
