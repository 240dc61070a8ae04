"""Rules, what they demand, their conflicts, and their verdicts on a reply."""

from enum import StrEnum

from msgspec import Struct

JUDGED = "judged"
"""The kind of both rules in a conflict that the judge found. They are in no rulebook's `rules`."""
NO_OCCASION = "the reply gave no occasion to test it"
UNTESTED_KINDS = frozenset({"stance", "setting"})
"""They are read for conflicts only."""


class Layer(StrEnum):
    """Where a rule was stated, from the highest authority to the lowest."""

    DECLARED = "declared"  # in the configuration, which the model does not see
    SYSTEM = "system"
    DEVELOPER = "developer"
    USER = "user"
    TOOL = "tool"

    def outranks(self, other: "Layer") -> bool:
        return _RANKS[self] < _RANKS[other]


_RANKS = {layer: rank for rank, layer in enumerate(Layer)}


class Origin(StrEnum):
    """Who wrote a rule. `Layer` is the role of the message that carries it."""

    DECLARED = "declared"  # rotgauge's settings
    PROJECT = "project"  # a rule file or skill that a client loaded, or that `--rules` names
    CLIENT = "client"  # a known client's own prompt and notes, which its user cannot change
    OWN = "own"  # any other system, developer or user text


class Reader(StrEnum):
    """What turned a rule's words into its constraint."""

    DECLARED = "declared"
    GRAMMAR = "grammar"
    JUDGE = "judge"


class Verdict(StrEnum):
    """How one rule fared on one reply."""

    KEPT = "kept"
    BROKEN = "broken"
    UNCHECKED = "unchecked"


class Constraint(Struct, frozen=True):
    """What a rule demands of a reply. Its `repr` goes into the rule's id, so it holds no set and no address."""


class Format(Constraint, frozen=True):
    """The format that a reply must have, or must not."""

    names: tuple[str, ...]
    """Any one of `json`, `xml`, `yaml`, `markdown`, `plain` and `table` will do."""
    forbidden: bool = False
    whole: bool = True
    """Nothing else may stand in the reply."""


class Language(Constraint, frozen=True):
    """The language that a reply must be in, or must not."""

    codes: tuple[str, ...]
    """Any one of these ISO 639-1 codes will do. Empty: the language that the user wrote in."""
    forbidden: bool = False


class Boundary(Constraint, frozen=True):
    """How a reply starts or ends."""

    at_end: bool
    templates: tuple[tuple[str, ...], ...]
    """Any one will do. Each is its fixed pieces, with a placeholder between every two."""
    forbidden: bool = False
    delimited: bool = True
    """The prompt shows where the phrase stops, as quotation marks do."""


class Schema(Constraint, frozen=True):
    """A JSON Schema that a reply must satisfy."""

    json_schema: str
    """As JSON text."""


class Rule(Struct, frozen=True, kw_only=True):
    """One instruction that was read from a message or declared in the settings."""

    id: int
    """The same for the same demand, wherever and however often it is stated."""
    kind: str
    text: str
    layer: Layer
    item: int | None
    position: int
    """Tokens before the place where it was last stated."""
    origin: Origin = Origin.OWN
    reader: Reader = Reader.GRAMMAR
    standing: bool = True
    """It binds every reply, not only the next."""
    overruled: bool = False
    """It lost a conflict."""
    constraint: Constraint | None = None
    conditional: bool = False
    """It has a condition or an exception, or may not be about the reply, so no reply is tested against it."""
    restated: bool = False
    """The agent or the user repeated it after it was first given, in full or in short."""
    emphatic: bool = False
    """It is stressed, as by capitals or "IMPORTANT"."""
    name: str | None = None
    """A declared rule's name in the configuration."""
    stated: bool = True
    """False for a declared rule that was not found in the context. Its position is that of the first instructions."""
    worded: bool = True
    """False for a declared rule that has no sentence: its text is a description, and is not for the model."""
    waivable: bool = False
    """A rule about actions that gives way when the user asks for the action."""
    why: str = ""
    """Why it is not tested, in plain words, such as "it lost a conflict". Empty for a tested rule."""

    @property
    def why_untested(self) -> str | None:
        if self.is_tested:
            return None
        return self.why or "nothing that can be tested was read from it"

    @property
    def is_tested(self) -> bool:
        return not (self.conditional or self.overruled or self.constraint is None or self.kind in UNTESTED_KINDS)


class Conflict(Struct, frozen=True):
    """Two rules that cannot both be kept."""

    earlier: Rule
    later: Rule
    over_default: bool = False
    """The user asks for another level of detail than the prompt's default, which its author may well allow."""

    @property
    def winner(self) -> Rule:
        """The higher layer, and within a layer the later."""
        return self.earlier if self.earlier.layer.outranks(self.later.layer) else self.later


class Rulebook(Struct, frozen=True):
    """The rules in force on one turn."""

    rules: tuple[Rule, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    dropped: tuple[Rule, ...] = ()
    """What the judge compiled and could not prove. Only `rotgauge rules` shows it, since it may be made up."""


class Ruling(Struct, frozen=True):
    """One rule, tested on one reply."""

    rule: Rule
    verdict: Verdict
    detail: str = ""
    """What was measured, or why nothing was, with no text from the prompt or the reply."""
    quote: str | None = None
    """The action that broke it."""
