"""Tells whether the user asked for an action, agreed to it, or excused the agent from a step.

It goes by words alone, and leans to yes: a missed break costs less than blaming an agent for what it was told to do.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache

from rotgauge.catalogue.clients import own_words, user_speaks
from rotgauge.model.action_rules import Match
from rotgauge.model.actions import Action, Op
from rotgauge.model.context import Kind, Message, Role, found_in, last_in
from rotgauge.model.size import Entry, stretches_of
from rotgauge.rules.actions.commands import programs
from rotgauge.rules.actions.matching import is_tool, matches
from rotgauge.rules.actions.vocabulary import things, word
from rotgauge.text.words import root

_LONGEST = 20_000
_MOST_MESSAGES = 30
_SHORT_ANSWER = 3
_XML_CALL = re.compile(r"^<(\w{1,80})>(?=(.{0,2000}))", re.MULTILINE | re.DOTALL)
_CLAUSE_START = re.compile(r"(?s).*(?:[.!?;\n]\s|\n|, | but )")
_VAGUE_NAMES = frozenset({"get", "set", "mcp", "tool", "user", "the", "git", "run"})


class Consent(Enum):
    """The answer to whether the user allowed an action."""

    GIVEN = auto()
    UNCLEAR = auto()  # the user said yes, but perhaps to something else, or their words are no longer in the context
    NONE = auto()


def prepare(entries: Sequence[Entry]) -> None:
    """Looks for the agent's questions in the new messages while they are parsed. Later that would parse them again."""
    found_in(stretches_of(entries), _tool_question)


def consent_to(action: Action, match: Match, entries: Sequence[Entry], since: int) -> Consent:
    """For a rule on asking first. `since` is the entry of the last such action, which used up any earlier yes."""
    terms = _broad_terms(action, match)
    given = _consent(terms, entries, since)
    return Consent.UNCLEAR if given is Consent.NONE and _was_put_to_user(terms, entries) else given


def overrides(action: Action, match: Match, entries: Sequence[Entry]) -> bool:
    """Whether the user's latest words ask for, or may allow, the very thing that a ban names."""
    terms = _exact_terms(action, match)
    return _consent(terms, entries, len(entries)) is Consent.GIVEN or _was_put_to_user(terms, entries)


def excuses(step: Match, entries: Sequence[Entry]) -> bool:
    """Whether the user's latest words say to leave a step out, as "skip the tests" does."""
    names = [name for pattern in (*step.command, *step.tool) for name in _names(pattern)[-1:]]
    terms = [
        *(own.asked for own in things() if own.asked and own.match and _same_step(own.match, step)),
        *map(_whole, names),
    ]
    said = "".join(text for _, text in _said(entries, 1))
    return any(word("negation").search(_lead_up(found)) for term in terms for found in term.finditer(said))


def dictates(text: str, entries: Sequence[Entry]) -> bool:
    """Whether the user's latest words hold the first line of a message that the agent wrote."""
    line = text.strip().partition("\n")[0]
    return bool(line) and any(line in said for _, said in _said(entries, 1))


def _consent(terms: list[re.Pattern[str]], entries: Sequence[Entry], since: int) -> Consent:
    said = _said(entries, _MOST_MESSAGES)
    for at, text in said:
        is_recent = at > since or at == said[-1][0]
        for found in _mentions(terms, text):
            if is_recent or word("lasting").search(_lead_up(found) + text[found.start() : found.end() + 30]):
                return Consent.GIVEN
        if is_recent and _agrees(text) and any(_mentions(terms, _question_before(entries, at))):
            return Consent.GIVEN
    return Consent.UNCLEAR if not said or (said[-1][0] > since and _agrees(said[-1][1])) else Consent.NONE


def _was_put_to_user(terms: list[re.Pattern[str]], entries: Sequence[Entry]) -> bool:
    """The agent asked about it, and the answer is not read: it came in a tool's result, or in a few unknown words."""
    at, text = next(iter(_said(entries, 1)), (0, ""))
    questions = [asked for index, asked in found_in(stretches_of(entries), _tool_question) if index > at]
    if len(text.split()) <= _SHORT_ANSWER and not word("negation").search(text):
        questions += [line for line in _question_before(entries, at).splitlines() if "?" in line]
    return any(term.search(question) for term in terms for question in questions)


def _tool_question(message: Message) -> str:
    """The text of its calls to a tool that asks the user, native or written as XML."""
    if message.role is not Role.ASSISTANT:
        return ""
    calls = [(block.name or "", block.text) for block in message.blocks if block.kind is Kind.TOOL_CALL]
    calls += _XML_CALL.findall(message.text)
    return " ".join(text for name, text in calls if any(is_tool(name, own) for own in programs()["question_tools"]))


def _mentions(terms: list[re.Pattern[str]], text: str) -> Iterator[re.Match[str]]:
    return (found for term in terms for found in term.finditer(text) if not _is_denied(found))


def _is_denied(found: re.Match[str]) -> bool:
    """As in "don't commit" and "ask before you push"."""
    words = _lead_up(found)
    return bool(word("negation").search(words) or (word("before").search(words) and word("ask").search(words)))


def _lead_up(found: re.Match[str]) -> str:
    """The words of its clause that come before a mention."""
    return _CLAUSE_START.sub("", found.string[max(found.start() - 60, 0) : found.start()])


def _agrees(text: str) -> bool:
    opening = text.lstrip()[:80]
    yes, no = word("yes").search(opening), word("negation").search(opening)
    return yes is not None and (no is None or yes.start() < no.start())


def _said(entries: Sequence[Entry], most: int) -> list[tuple[int, str]]:
    """The index and the words of the user's latest messages."""
    said: list[tuple[int, str]] = []
    for stretch in reversed(stretches_of(entries)):
        if len(said) >= most:
            break
        if last_in([stretch], user_speaks):
            said[:0] = found_in([stretch], _words)
    return said[-most:]


def _words(message: Message) -> str:
    return own_words(message)[:_LONGEST].replace("’", "'") if user_speaks(message) else ""


def _question_before(entries: Sequence[Entry], at: int) -> str:
    earlier = (entry.message for entry in reversed(entries[max(at - 6, 0) : at]))
    return next(
        (message.text[-_LONGEST:] for message in earlier if message.role is Role.ASSISTANT and message.text), ""
    )


def _broad_terms(action: Action, match: Match) -> list[re.Pattern[str]]:
    """Any word for this kind of action, or for what it acts on."""
    terms = _exact_terms(action, match)
    if match.tool:
        names = re.findall(r"[A-Z]?[a-z]{3,}", action.tool.rpartition("__")[2])
    elif match.command:
        usual = [own.asked for own in things() if own.type == "action" and own.asked and _runs(own.match, action)]
        spelled = {name for pattern in match.command for name in _names(pattern)}
        # With no usual words for it, the last word that the rule names will do, as "embed" for `qmd embed`.
        names = [] if usual else [name for name in _names(" ".join(action.words)) if name in spelled][-1:]
        names += [own for own in action.words[2:] if "add" in action.words or "install" in action.words][-3:]
        terms += usual
    else:
        names = [(action.path or "").rpartition("/")[2].partition(".")[0]]
    if action.op is Op.DELETE or action.words[:1] == ("rm",):
        return [*terms, *(own.asked for own in things() if own.asked and own.match and own.match.op == (Op.DELETE,))]
    stems = (root(name.lower().partition("@")[0]) for name in names if name.lower() not in _VAGUE_NAMES)
    return [*terms, *(re.compile(rf"(?<!\w){re.escape(stem)}", re.IGNORECASE) for stem in stems if stem.strip("-"))]


def _runs(thing: Match | None, action: Action) -> bool:
    return thing is not None and bool(thing.command) and bool(matches(thing, action))


def _exact_terms(action: Action, match: Match) -> list[re.Pattern[str]]:
    """The words of a thing that the match stands for, or else its literal."""
    if named := [own.asked for own in things() if own.asked and own.match and _stands_for(own.match, match)]:
        return named
    if match.code or match.text_regex:
        # "Any" is an ordinary word, and "`any`" is not.
        spelled = [f"`{own}`" if own.isalpha() and own.islower() else own.rstrip("([") for own in match.code]
        spelled += [own.replace("\\s*", " ").replace("\\", "").removeprefix("(?i)") for own in match.text_regex]
        return [re.compile(re.escape(own)) for own in spelled]
    if match.path:
        folders = [own.strip("*/") + "/" for own in match.path if own.rstrip("*").endswith("/")]
        return [_whole(own) for own in ((action.path or "").rpartition("/")[2], *folders) if own]
    hit = [pattern for pattern in match.command if matches(Match(command=(pattern,)), action)]
    return [_whole(own) for own in (*filter(None, map(_telling_part, hit)), *([action.tool] if match.tool else []))]


def _telling_part(pattern: str) -> str:
    """What a user must say to ask for a command: `pip` for `pip install`, but `go test` in full, and a flag's name."""
    words = pattern.split()
    if flags := [own.lstrip("-") for own in words if own.startswith("--") and own != "--"]:
        return flags[-1]
    if words[0] in ("git", "gh"):
        return " ".join(words[1:2]) or words[0]
    return words[0] if words[0].partition("|")[0] in programs()["known"] and len(words) < 3 else pattern


def _stands_for(thing: Match, match: Match) -> bool:
    is_one_of_its_commands = any(match == Match(command=(own,)) and "--" in own for own in thing.command)
    return thing == match or is_one_of_its_commands or (bool(thing.text_regex) and thing.text_regex == match.text_regex)


def _same_step(thing: Match, step: Match) -> bool:
    commands = (Action(op=Op.RUN, words=tuple(pattern.split())) for pattern in step.command)
    return thing == step or any(matches(thing, command, required=True) for command in commands)


def _names(pattern: str) -> list[str]:
    return re.findall(r"[A-Za-z][A-Za-z\d]+", pattern)


@lru_cache(1024)
def _whole(literal: str) -> re.Pattern[str]:
    choices = " ".join(f"(?:{'|'.join(map(re.escape, own.split('|')))})" for own in literal.split())
    return re.compile(rf"(?<!\w){choices or '(?!)'}(?!\w)", re.IGNORECASE)
