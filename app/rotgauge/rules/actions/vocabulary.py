"""Loads the data that rules about actions are read with: word classes, named things and sentence frames."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from msgspec import Struct, structs

from rotgauge.model.action_rules import Match
from rotgauge.rules.actions.tables import matches_of
from rotgauge.text.caseless import Caseless

SLOT = re.compile("[\U00100000-\U00100fff]")
"""In the last private-use plane. For a range below U+10000, `re` fills a table each time that a frame names it."""
_TYPES = ("command", "flag", "path", "code", "tool", "action", "step", "text", "place", "end")
_SLOTS_PER_TYPE = 0x100
JOINED = 0x80
"""Added to a slot that goes on with a list, as the second does in "`a` or the `b`"."""
_LIST = re.compile(rf"(?<!\?P)<((?:(?:{'|'.join(_TYPES)})\|?)+)>")
_LANGUAGES = ("en", "pl", "ru")
_RUNNERS = "npm|pnpm|yarn|make|just|task|rake|gradle|mvn|turbo|nx|composer"
_FILE_TOOLS = "cat|cd|echo|find|git|grep|ls|mkdir|rg|rm|tree"
_CLASS = re.compile(r"(?<!\\p)\{([a-z_]+)\}")


class Thing(Struct, frozen=True):
    """Something that a rule names in words, such as "the tests" or "committing"."""

    type: str
    name: str
    """What `rotgauge rules` calls it, where its match would be hard to read."""
    match: Match | None
    asked: re.Pattern[str] | None
    """Words by which a user asks for it."""
    also_replies: bool
    """A ban on it may be meant for the text of replies as well."""


@cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"data/{name}.toml").read_text(encoding="utf-8"))


@cache
def compiled(pattern: str, language: str) -> re.Pattern[str]:
    """A pattern in the notation of `frames.toml`, for lower-case text in one language."""
    return re.compile(_expanded(pattern, (language,)))


@cache
def word(name: str) -> Caseless:
    """Finds a whole word or phrase of one class, in any language."""
    return Caseless(_expanded(rf"(?<![\w'-]){{{name}}}(?![\w'])", _LANGUAGES))


def slot(kind: str, number: int) -> str:
    """The character that stands for a literal. Each type has its own range of private-use characters."""
    return chr(0x100000 + _SLOTS_PER_TYPE * _TYPES.index(kind) + number % JOINED)


def _expanded(pattern: str, languages: tuple[str, ...]) -> str:
    def listed(types: re.Match[str]) -> str:
        firsts = [ord(slot(own, 0)) for own in types[1].split("|")]
        one, joined = ("".join(f"{at + low:c}-{at + 2 * JOINED - 1:c}" for at in firsts) for low in (0, JOINED))
        # The joints were found once, with the slots. To spell one out in every list made the frames slow to compile.
        return f"[{one}](?:[^{SLOT.pattern[1:]}*+[{joined}])*"

    def meaning(name: re.Match[str]) -> str:
        words = data("words").get(name[1])
        source = _in(languages, words) if words else {**data("frames")["phrases"], "slot": SLOT.pattern}[name[1]]
        return f"(?:{_expanded(source, languages)})"

    return _CLASS.sub(meaning, _LIST.sub(listed, pattern))


@cache
def things() -> tuple[Thing, ...]:
    return tuple(
        Thing(
            own["type"],
            own.get("name", ""),
            matches_of("match", with_lists(own["match"]))[0] if "match" in own else None,
            re.compile(rf"(?<!\w)(?:{own['asked']})", re.IGNORECASE) if "asked" in own else None,
            own.get("also_replies", False),
        )
        for own in data("things")["things"]
    )


def thing_at(index: int, words: str) -> Thing:
    """A thing, narrowed to the programming language that its words name, as in "after editing Go files"."""
    thing, table = things()[index], data("things")["things"][index]
    if "@language" not in table["en"]:
        return thing
    return structs.replace(thing, match=matches_of("match", with_lists(table["match"], words))[0])


@cache
def thing_pattern() -> Caseless:
    """Its group number is one more than the index of the thing that it found."""
    # An empty group after each thing costs nothing until it matches, unlike a group around it.
    groups = "|".join(f"(?:{_in(_LANGUAGES, own)})()" for own in data("things")["things"])
    groups = groups.replace("@language", f"(?:{'|'.join(data('things')['languages'])})")
    return Caseless(rf"(?<![\w/.`-])(?:{groups})(?![\w/`-]|\.\w)")


def with_lists(value: Any, about: str = "") -> Any:
    """A table in which `@prose` and the like are replaced by the lists that they name.

    `@source` is narrowed to the programming languages that `about` names, if any.
    """
    if isinstance(value, dict):
        return {key: with_lists(own, about) for key, own in value.items()}
    if isinstance(value, list):
        return [with_lists(own, about) for own in value]
    if not isinstance(value, str) or "@" not in value:
        return value
    lists, languages = data("things")["paths"], data("things")["languages"]
    named = [path for name in re.findall(r"\w+", about.lower()) for path in languages.get(name, ())]
    if value == "@source" and named:
        return list(dict.fromkeys(named))
    if all(name[1:] in lists for name in value.split()):
        return [path for name in value.split() for path in lists[name[1:]]]
    return value.replace("@runners", _RUNNERS).replace("@file_tools", _FILE_TOOLS)


def _in(languages: tuple[str, ...], table: dict[str, Any]) -> str:
    return "|".join(table[language] for language in languages if language in table) or "(?!)"
