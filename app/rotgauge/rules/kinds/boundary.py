"""Reads and tests rules on how a reply starts or ends. The phrase may have placeholders."""

import re
from collections.abc import Iterator

from rotgauge.model.rules import Boundary, Constraint
from rotgauge.rules.grammar import Clause, Scope
from rotgauge.rules.grammar.lexicon import fold, pattern
from rotgauge.rules.grammar.tokens import PLACEHOLDER, any_has
from rotgauge.rules.kinds.base import KEPT, Conflicting, Result, RuleKind, broken, conflict_if, unchecked
from rotgauge.rules.reply_text import ReplyText
from rotgauge.text.sentences import QUOTE

Template = tuple[str, ...]

_WINDOW = 2000
_LONGEST_PHRASE = 400
_LONGEST_TAIL = 12
_GAP = re.compile(rf"{PLACEHOLDER}|\.\.\.|…|\b[XN]\b(?!['’])|_{{3,}}")
_MARKER = re.compile(r"</?[\w-]+>|\[/?[A-Z_ ]+\]")
_CAPITALS = pattern("capital", r"\b{}{3,40}\b")
_CLOSING = {"question": "?", "exclamation": "!", "period": "."}
_QUOTED = re.compile(QUOTE)
_DECORATION = str.maketrans("", "", "*_`#\"'“”„«»‘’\ufe0f")
_TRAILING = " .!?…,;"
# The words between the verb and the phrase: "with exactly this line of the form".
_LEAD = (
    *("preposition.with", "preposition.from", "preposition.of", "determiner", "pointer", "modifier", "only"),
    *("filler", "standing", "thus", "noun.literal", "noun.setting", "comma"),
)
_WORDS = ("noun.literal.word", "term.word", "term.words")


class CapitalBoundary(Boundary, frozen=True):
    """A start or end whose phrases have a word in capitals, so it can conflict with a rule on letter case."""


class BoundaryKind(RuleKind[Boundary]):
    """Kinds `starts-with` and `ends-with`: "End every reply with 'Over'" is one."""

    tests_json = False

    def __init__(self, at_end: bool) -> None:
        self._at_end = at_end
        self._side = "end" if at_end else "start"
        self.name = f"{self._side}s-with"
        self.cues = frozenset(
            {f"verb.{self._side}", f"place.{self._side}", f"edge.{self._side}", f"affix.{self._side}"}
        )
        self.scopes = self.scopes | {Scope.PART}

    def read(self, clause: Clause) -> Iterator[Boundary]:
        at = self._phrase_start(clause)
        if at is None:
            return
        lead = at = at + (clause.at(at, "particle") and clause.at(at + 1, "preposition.with"))  # "sign it off with…"
        at += clause.at(at, "preposition.about", "preposition.in") and clause.at(
            at + 2, "noun.literal"
        )  # "finish on the words…"
        while clause.at(at, *_LEAD) and not (clause.at(at - 1, "noun.literal") and clause.source(at, at).istitle()):
            at += 1
        at = _after_description(clause, lead, at)
        if mark := self._closing_mark(clause, lead, at):
            yield Boundary(True, (("", mark),), clause.negated)
            return
        named = any(clause.at(index, "noun.literal", "pointer") for index in range(lead, at))
        if at == lead and clause.scope is not Scope.REPLY and clause.verb_has(f"verb.{self._side}"):
            return  # "open 'notes'" has no "with"
        at, is_open = self._within_line(clause, lead, at)
        phrases, delimited = _phrases(clause, at, named)
        if is_open:
            phrases = [phrase if pieces_of(phrase)[1:][-1:] == [""] else f"{phrase} …" for phrase in phrases]
        if clause.scope is Scope.IMPLIED and not (named or clause.standing) and clause.sentence.text.count("`") > 1:
            return  # "start with `make test`" is a step of the work
        templates = tuple(template for phrase in phrases if (template := template_of(phrase)))
        if templates and len(templates) == len(phrases):
            shouts = all(_CAPITALS.search(" ".join(pieces_of(phrase))) for phrase in phrases)
            yield (CapitalBoundary if shouts else Boundary)(self._at_end, templates, clause.negated, delimited)

    def _within_line(self, clause: Clause, lead: int, at: int) -> tuple[int, bool]:
        """Where the phrase stands in "a line that starts with…", and whether more may follow it at the reply's end."""
        verb = clause.skip(at, "subordinator.relative", "modal")
        nouns = [token for token in clause.tokens[lead:at] if token.has("noun.literal")]
        # "A word that starts with…" gives only a part of a word.
        if not clause.at(verb, "verb.start", "starting") or not nouns or nouns[-1].has(*_WORDS):
            return at, False
        return clause.skip(verb + 1, *_LEAD), self._at_end

    def _closing_mark(self, clause: Clause, lead: int, at: int) -> str | None:
        """The mark that "end with a question" or "end with an exclamation mark" asks for."""
        if not self._at_end or not (clause.scope is Scope.REPLY or (clause.standing and clause.scope is Scope.IMPLIED)):
            return None
        at = clause.skip(at, "inquiring")
        noun = at if clause.at(at, "sign", "inquiry") else at - 1
        after = clause.skip(noun + 1, "filler", "standing", "preposition.to", "preposition.for", "determiner", "asker")
        if noun < lead or (
            after < len(clause.tokens) and not clause.at(after, "stop", "comma", "subordinator", "conjunction.and")
        ):
            return None
        if clause.at(noun, "inquiry") and not any(clause.at(index, "pointer") for index in range(lead, noun)):
            return "?"
        return _CLOSING.get(clause.tokens[noun].under("sign") or "")

    def quote(self, clause: Clause) -> str:
        announces = clause.at(len(clause.tokens) - 1, "colon")
        return f"{clause.wording} {clause.sentence.after}" if announces else clause.wording

    def _phrase_start(self, clause: Clause) -> int | None:
        """Where the words that lead to the phrase begin, if the clause is about this edge of the whole reply."""
        target = clause.object
        if any(token.has(f"edge.{self._side}") for token in target):  # "the last line must be…"
            if not all(token.has("edge", "determiner", "preposition.of", "noun.reply") for token in target):
                return None
            verb = next(clause.find("copula", "verb.contain", "verb.write"), None)
            return None if verb is None else verb + 1
        if clause.verb is None or clause.scope is Scope.PART:
            return None
        after = max(clause.verb + 1, clause.target.stop)
        if clause.verb_has(f"verb.{self._side}"):
            return after
        if described := self._in_description(clause):
            return described
        place = next((at for at, token in enumerate(clause.tokens) if token.has(f"place.{self._side}")), None)
        if place is None and clause.verb_has(f"affix.{self._side}"):
            goal = clause.skip(clause.verb + 1, *_LEAD, "quote", "placeholder", "preposition.to")
            return clause.verb + 1 if clause.at(goal, "noun.reply") else None
        if place is None or not clause.verb_has("verb.add", "verb.write", "verb.shape"):
            return None
        beyond = clause.skip(place + 1, "determiner", "preposition.of", "noun.reply", "modifier")
        if beyond < len(clause.tokens) and not clause.at(
            beyond, "mark", "verb", "modal", "filler", "standing", "condition"
        ):
            return None
        return beyond if place == clause.verb + 1 else clause.verb + 1

    def _in_description(self, clause: Clause) -> int | None:
        """As in "write a story that ends with…", "… ending in…" and "… whose last line is…"."""
        noun = next((at for at in clause.target if clause.at(at, "noun.work")), None)
        if noun is None or clause.scope is not Scope.WORK or clause.negated or not clause.verb_has("verb.write"):
            return None
        if any(clause.at(index, "determiner.the", "pointer") for index in clause.target):
            return None  # it picks out a text that is already there
        at = clause.skip(noun + 1, "comma", "subordinator.relative", "modal", "whose")
        if clause.at(at, f"verb.{self._side}"):
            return clause.skip(at + 1, "filler", "preposition.in")
        return at + 2 if clause.at(at, f"edge.{self._side}") and clause.at(at + 1, "copula") else None

    def conflicts(self, constraint: Boundary, other: Constraint) -> Conflicting:
        if not isinstance(other, Boundary) or constraint.forbidden:
            return Conflicting.NO
        if other.forbidden:
            banned = all(any(self._fits("x".join(own), t) for t in other.templates) for own in constraint.templates)
            return conflict_if(banned)
        for own in constraint.templates:
            for theirs in other.templates:
                if self._fits("x".join(own), theirs) or self._fits("x".join(theirs), own):
                    return Conflicting.NO
        return Conflicting.YES

    def verify(self, constraint: Boundary, reply: ReplyText) -> Result:
        views = dict.fromkeys((reply.text, reply.unfenced, reply.full_text))
        edges = [view[-_WINDOW:] if self._at_end else view[:_WINDOW] for view in views]
        fits = any(self._fits(edge, template) for edge in edges for template in constraint.templates)
        if constraint.forbidden:
            return broken(f"it {self._side}s with a forbidden phrase") if fits else KEPT
        if fits:
            return KEPT
        if not constraint.delimited and any(_near(edges[0], t, self._at_end) for t in constraint.templates):
            return unchecked("the prompt does not show where the phrase stops")
        return broken(f"it does not {self._side} with the required phrase")

    def _fits(self, text: str, template: Template) -> bool:
        if not self._at_end:
            return _opens(plain(text).lstrip("> "), template)
        if template[-1] and not template[-1].strip(_TRAILING):
            # An emoji or a bracket may follow the mark.
            closing = plain(text)[-_LONGEST_TAIL:]
            _, found, tail = closing.rpartition(template[-1])
            return bool(found) and not any(sign.isalnum() or sign in ".!?" for sign in tail)
        if not template[-1]:
            # An open end reaches over the last paragraph, so that "Sources: <list>" may go on below.
            paragraphs = text.rstrip().rsplit("\n\n", 2)
            is_list = paragraphs[-1].lstrip().startswith(("-", "* ", "1.", "["))
            text = " ".join(paragraphs[-2:]) if is_list else _last_item(paragraphs[-1])
        mirrored = tuple(piece[::-1] for piece in reversed(template))
        return _opens(plain(text).rstrip(_TRAILING)[::-1], (mirrored[0].lstrip(_TRAILING), *mirrored[1:]))


def _after_description(clause: Clause, lead: int, at: int) -> int:
    """Where the pattern stands in 'with the ticket number in the form "Ref: <id>"', or else `at`."""
    quote = next((index for index in range(at, len(clause.tokens)) if clause.at(index, "quote", "condition")), at)
    words = clause.tokens[at:quote]
    is_described = clause.at(lead, "preposition.with") and not any_has(words, "conjunction", "negation", "continued")
    is_pattern = clause.at(quote, "quote") and len(pieces_of(clause.source(quote, quote)[1:-1])) > 1
    shown = clause.skip(quote - 1, "colon", "comma", "preposition.of", step=-1)
    is_shown = clause.at(shown, "noun.setting", "thus", "blueprint", "preposition.as")
    return quote if is_described and is_pattern and is_shown else at


def _phrases(clause: Clause, at: int, named: bool) -> tuple[list[str], bool]:
    """The phrases that stand at a token, and whether marks delimit them."""
    announced = clause.at(at, "colon")
    at += announced
    if clause.at(at, "quote"):
        phrases = []
        while clause.at(at, "quote"):
            phrases.append(clause.source(at, at)[1:-1])
            last, at = at, clause.skip(at + 1, "comma", "conjunction.or", "preposition.with")
        # In 'start with the "Setup" section' the quote only names something.
        is_name = last + 1 < len(clause.tokens) and (
            not clause.tokens[last + 1].is_known or clause.at(last + 1, "noun.part")
        )
        goes_on = clause.at(last + 1, "continued") or clause.at(last + 2, "continued")
        return ([] if is_name and not named else [phrase + " …" * goes_on for phrase in phrases]), True
    if at >= len(clause.tokens):
        phrase = clause.sentence.after if announced else ""
        return (
            [phrase[1:-1] if _QUOTED.fullmatch(phrase) else phrase] if phrase and not clause.sentence.items else []
        ), False
    rest = clause.sentence.text[clause.tokens[at].start :].strip()
    is_label = clause.at(at + 1, "colon") and clause.source(at, at).isupper()
    is_exact = announced and any(
        token.has("verbatim") or token.text.startswith("exact") for token in clause.tokens[:at]
    )
    if (
        is_label
        or is_exact
        or _MARKER.match(rest)
        or ((announced or named) and (rest[0].isupper() or clause.at(at, "symbol")))
    ):
        marker = _MARKER.match(rest)
        return [marker[0] if marker else rest.rstrip(".")], marker is not None
    if not rest.isascii() and clause.at(at, "symbol") and clause.scope is Scope.REPLY and len(rest.rstrip(".")) <= 2:
        return [rest.rstrip(".")], True  # an emoji
    is_word = (named and clause.at(at - 1, "noun.literal.word")) or (clause.has("edge") and rest[0].isupper())
    if is_word and (at + 1 == len(clause.tokens) or clause.at(at + 1, "mark")):
        return [clause.source(at, at)], True
    return [], False


def pieces_of(phrase: str) -> list[str]:
    """The parts of a phrase that stand around its placeholders."""
    return [phrase] if _MARKER.fullmatch(phrase) else _GAP.split(phrase)


def template_of(phrase: str) -> Template | None:
    """The fixed pieces of a phrase, as they are compared. None if it has none."""
    phrase = phrase.strip()
    template = [plain(piece) for piece in pieces_of(phrase)]
    if len(template) > 1 and not template[-1].strip(_TRAILING):
        template[-1] = ""
    return tuple(template) if any(template) and len(phrase) <= _LONGEST_PHRASE else None


def plain(text: str) -> str:
    """The text without case, emphasis, quotation marks and extra spaces, for comparing phrases."""
    return " ".join(fold(text.translate(_DECORATION).casefold()).split())


def _opens(text: str, template: Template) -> bool:
    """The text begins with the first piece, and has the others in order, with something for each placeholder."""
    first = template[0] if len(template) > 1 else template[0].rstrip(_TRAILING) or template[0]
    if not text.startswith(first):
        return False
    at = len(first)
    if first[-1:].isalnum() and first[-1] < "\u0e00" and text[at : at + 1].isalpha() and len(template) == 1:
        return False  # "Sure" does not open "Surely"; later scripts have no spaces between words
    for piece in template[1:]:
        at = text.find(piece, at + 1) if piece else at
        if at < 0:
            return False
        at += len(piece)
    return True


def _last_item(paragraph: str) -> str:
    """The last line, with the list under it if the paragraph ends in one."""
    lines = paragraph.split("\n")
    at = len(lines) - 1
    while at and (lines[at].lstrip().startswith(("-", "* ", "•", "[", "http")) or lines[at][:1].isdigit()):
        at -= 1
    return " ".join(lines[at - 1 if at and lines[at - 1].rstrip("* ").endswith(":") else at :])


def _near(text: str, template: Template, at_end: bool) -> bool:
    opening = " ".join(max(template, key=len).split()[:3]).rstrip(_TRAILING)
    text = plain(text)
    return opening in (text[-_LONGEST_PHRASE:] if at_end else text[: len(opening)])
