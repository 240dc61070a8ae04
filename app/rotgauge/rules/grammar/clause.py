"""Defines `Clause`, the parsed order that each kind of rule reads, with its scope and force."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice

from msgspec import Struct

from rotgauge.rules.grammar.segments import Sentence
from rotgauge.rules.grammar.tokens import Token, any_has

# What may stand between a negation and the word that it reaches: "without any Markdown or XML".
_TRANSPARENT = ("determiner", "filler", "comma", "conjunction", "preposition", "format", "language", "modifier")
WRITING = ("verb.write", "verb.reply", "verb.give", "verb.shape")
"""The tags of the verbs that produce a reply."""
_NEGATION_REACH = 8
_MOST_FOUND = 12


class Scope(Enum):
    """What a clause is about: the reply, a part of it, or something else."""

    REPLY = auto()  # it says so: "answer in…", "every reply must…"
    IMPLIED = auto()  # it names nothing: "use Markdown"
    WORK = auto()  # a thing asked for, which is the reply unless a tool takes it: "write a poem in…"
    PART = auto()  # a piece of the reply: "start each paragraph with…"
    OTHER = auto()  # a file, a commit message, a tool's argument, or something that is not known


class Force(Enum):
    """Whether a clause binds, has a condition, or lifts a rule."""

    BINDING = auto()
    CONDITIONAL = auto()  # under a condition, with an exception, or only allowed or preferred
    WAIVED = auto()  # "you no longer need to…"


class Frame(Struct, frozen=True):
    """What headings and lead-ins say about the orders under them."""

    conditional: bool = False
    negated: bool = False
    standing: bool = False
    scope: Scope | None = None


class Clause(Struct, frozen=True, kw_only=True, gc=False):
    """One parsed order of a sentence, with helpers to look at its tokens."""

    sentence: Sentence
    wording: str
    """The sentence, after its lead-in if it would say the opposite alone, as under "Never:"."""
    language: str
    tokens: tuple[Token, ...]
    """All of it, with what is fronted ("in every reply, …") and what is subordinate."""
    main: range
    """The indexes of its own words: not those of a relative clause, a condition, a reason or an example."""
    verb: int | None
    """None where there is none: "No Markdown.", "Language: Polish", "Replies must be in JSON"."""
    target: range
    """The indexes of what it acts on: its object, or a subject that is not the model, or its label."""
    frames: tuple[Frame, ...]
    negated: bool
    standing: bool
    """It is worded for every reply."""
    force: Force
    scope: Scope
    refers_back: bool = False
    """Its subject is "it", which an earlier sentence explains."""
    is_one_of_several: bool = False
    """Another clause of the sentence asks for a further piece of the reply."""

    @property
    def object(self) -> tuple[Token, ...]:
        """The tokens of its target."""
        return self.tokens[self.target.start : self.target.stop]

    def verb_has(self, *tags: str) -> bool:
        return self.verb is not None and self.tokens[self.verb].has(*tags)

    def may_have_verb(self, *tags: str) -> bool:
        """It has no verb, or one with any of the tags."""
        return self.verb is None or self.verb_has(*tags)

    def is_under(self, *scopes: Scope) -> bool:
        """One of its headings or lead-ins is about any of these."""
        return any(frame.scope in scopes for frame in self.frames)

    def has(self, *tags: str) -> bool:
        """One of its own words has any of the tags."""
        return any_has(self.tokens[self.main.start : self.main.stop], *tags)

    def at(self, index: int, *tags: str) -> bool:
        """There is a token at the index, and it has any of the tags."""
        return 0 <= index < len(self.tokens) and not self.tokens[index].tags.isdisjoint(tags)

    def find(self, *tags: str) -> Iterator[int]:
        """The indexes of its own words that have any of the tags. There are few, so a kind may scan for each."""
        return islice((index for index in self.main if not self.tokens[index].tags.isdisjoint(tags)), _MOST_FOUND)

    def skip(self, index: int, *tags: str, step: int = 1) -> int:
        """The first index from here on (or back, with a step of -1) whose token has none of the tags."""
        while self.at(index, *tags):
            index += step
        return index

    def forbids(self, index: int) -> bool:
        """The token is negated: by the verb ("never use X"), or where it stands ("without X", "Y, not X")."""
        for before in range(index - 1, max(index - _NEGATION_REACH, self.verb or 0, self.main.start) - 1, -1):
            if self.at(before, "without") and self.negated and before - 1 == self.verb:
                return False  # "never answer without…"
            if self.at(before, "negation", "without"):
                return True
            if self.at(before, "other_than"):
                return not self.negated
            if self.at(before, "comma") and self.at(before + 1, "preposition"):
                break
            if not self.at(before, *_TRANSPARENT) and not self.at(before, "verb.use"):
                break
        return self.negated

    @property
    def is_understood(self) -> bool:
        """The lexicon knows each of its words up to the first aside, so none of them can narrow it unseen."""
        asides = self.find("comma", "pause", "without", "negation.bare")
        aside = next((index for index in asides if index > self.target.start), self.main.stop)
        return all(token.is_known for token in self.tokens[self.main.start : aside])

    def source(self, first: int, last: int) -> str:
        """The original text of these tokens and those between."""
        return self.sentence.text[self.tokens[first].start : self.tokens[last].end]
