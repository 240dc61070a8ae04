"""Finds the literals of a sentence, and replaces each by a one-character slot that shows its type.

"Never run `pip install` in tests" becomes "Never run <command> <place>", so that frames need not know any command.
"""

import re
from functools import cache

from msgspec import Struct

from rotgauge.rules.actions.commands import programs
from rotgauge.rules.actions.vocabulary import JOINED, SLOT, Thing, compiled, slot, thing_at, thing_pattern, word

_EXTENSIONS = (
    "c|cc|cfg|cjs|conf|cpp|cs|css|csv|dart|env|go|gradle|h|html|ini|ipynb|java|js|json|jsx|kt|lock|md|mdx|mjs|mod|php|proto"
    "|py|pyi|rb|rs|rst|scss|sh|snap|sql|sum|svelte|swift|tf|toml|ts|tsx|txt|vue|xml|ya?ml"
)
_PATH = re.compile(
    rf"[\w.*~@/{{}}<>-]*(?:[\w*>}}]/[\w.*{{}}<>-]*|\.(?:{_EXTENSIONS}))|\.(?:env|git)[\w.*]*|\w*(?:Makefile|Dockerfile)"
    r"|LICENSE|CHANGELOG|node_modules"
)
_FLAG = re.compile(r"--?[A-Za-z][\w-]*(?:=\S+)?")
_COMMAND = re.compile(r"(?:[A-Z_]+=\S* )*(?:[a-z][a-z\d-]*|\.{0,2}/?[\w./-]+\.sh|\./[\w./-]+)(?: (?![=|:])[^()]+)?")
_NAME = re.compile(r"[A-Za-z][A-Za-z\d]*(?:_+[A-Za-z\d]+)+")
_PRIVATE_USE = re.compile(rf"[\ue000-\uf8ff]|{SLOT.pattern}")
_EMPHASIS = re.compile(
    r"\*\*|(?<!\w)__|(?<![\w*/.(])\*(?=\w)|(?<=[\w.!])\*(?![\w*./])|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]"
)


class Literal(Struct, frozen=True):
    """A command, flag, path or known thing that a sentence names."""

    type: str
    text: str
    thing: Thing | None = None


class Slotted:
    """A sentence in lower case, whose literals are replaced by slots."""

    def __init__(self, sentence: str, own_programs: frozenset[str] = frozenset()) -> None:
        """`own_programs` are those that the same document runs in its code blocks."""
        self._literals: dict[str, Literal] = {}
        self._programs = own_programs
        text = " ".join(_PRIVATE_USE.sub("", sentence).replace("’", "'").split())
        text = re.sub(r"`(main|master)`", r"\1", text)
        text = re.sub(r"`([^`]{1,200})`", self._quoted, text)
        text = " ".join(_EMPHASIS.sub("", text).split())
        self.text = thing_pattern().sub(self._thing, _bare_pattern().sub(self._bare, text)).lower()

    def literals(self, text: str | None) -> list[Literal]:
        """Those whose slots stand in a piece of `self.text`."""
        return [self._literals[chr(ord(own) & ~JOINED)] for own in SLOT.findall(text or "")]

    def _slot(self, literal: Literal) -> str:
        own = slot(literal.type, len(self._literals))
        self._literals[own] = literal
        return own

    def _quoted(self, span: re.Match[str]) -> str:
        text = span[1].strip() or "`"
        if "-" in text and (named := thing_pattern().fullmatch(text.rstrip(":"))):  # a trailer's name
            return self._thing(named, text.rstrip(":"))
        verb = "".join(span.string[max(span.start() - 20, 0) : span.start()].split()[-1:])
        return self._slot(Literal(_type_of(text, self._programs, verb), text))

    def _bare(self, found: re.Match[str]) -> str:
        kind = found.lastgroup or ""
        return self._slot(Literal(kind, found[0].lower() if kind == "command" else found[0]))

    def _thing(self, found: re.Match[str], words: str) -> str:
        thing = thing_at((found.lastindex or 1) - 1, words)
        return self._slot(Literal(thing.type, words, thing))


def with_joints(text: str, language: str) -> str:
    """Marks each slot of a slotted text that goes on with a list."""
    return compiled("(?<={slot})({joint})({slot})", language).sub(lambda own: f"{own[1]}{ord(own[2]) | JOINED:c}", text)


def _type_of(text: str, own_programs: frozenset[str], verb: str) -> str:
    """`verb` is the word before the literal, which may show a command or a file that no list knows."""
    is_run = verb.lower() in ("run", "running", "execute")
    known, first = programs(), text.split()[0]
    if _FLAG.fullmatch(text):
        return "flag"
    if first in known["known"] or first in known["quoted"] or first in own_programs:
        return "command"
    if first not in known["keywords"] and _COMMAND.fullmatch(text) and (is_run or " " in text):
        return "command"
    is_edited = word("edit").fullmatch(verb) and re.fullmatch(r"[\w*-]*\.[a-z]+", text)
    if is_edited or (_PATH.fullmatch(text) and not text.startswith("@")):
        return "path"
    return "tool" if _NAME.fullmatch(text) and text.islower() else "code"


@cache
def _bare_pattern() -> re.Pattern[str]:
    """Literals without backticks: a well-known program with its subcommand and flags, a flag, a path or a name."""
    names = "|".join(sorted(map(re.escape, programs()["known"] - {"pre-commit"}), key=len, reverse=True))
    subcommands = "|".join(programs()["subcommands"])
    return re.compile(
        rf"(?<![\w/.:@-])(?:(?P<command>(?i:{names})(?: (?:{subcommands}))*(?: --?[a-z][\w-]*)*)"
        r"|(?P<flag>--[a-z][\w-]+)"
        rf"|(?P<path>[\w.*/-]*[\w*]/\*{{0,2}}|(?![A-Z][a-z]+\.js)[\w.*/-]*[\w*]\.(?:{_EXTENSIONS})|\.env)"
        r"|(?P<code>console\.\w+(?:\(\))?|[\w.]+\(\)|@ts-[a-z-]+)|(?P<tool>[a-z]+(?:_[a-z]+)+))(?![\w/-]|\.\w)"
    )
