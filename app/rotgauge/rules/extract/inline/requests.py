"""Finds the sentences in which a user asks for something, and the part of each that can be about the reply."""

import re
from collections.abc import Container, Iterator, Sequence

from rotgauge.model.rules import Constraint
from rotgauge.rules.extract.inline.phrases import TAGS, demands_in, readers_for
from rotgauge.rules.grammar import Sentence, Token, tags_in, tokenise
from rotgauge.rules.grammar.heads import head_at
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.material import prose_blocks
from rotgauge.rules.grammar.scope import frame_of
from rotgauge.rules.grammar.segments import says_your_reply
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.text.sentences import split

_LONGEST_LABEL = 30
_LONGEST_SENTENCE = 500
_LONGEST_LINK = 7
_TAIL = 2000
_LAST_LINES = 2
_AFTER_LABEL = re.compile(r"(?:(?<=[:?\]…])|(?<=\.\.)) +(?=[^\W\d_])")
_NOT_AN_ORDER = ("speaker", "determiner", "pronoun", "pointer", "mark", "number", "quote", "noun", "copula", "name")


def constraints(sentence: Sentence) -> Iterator[tuple[str, Constraint, bool]]:
    """Each kind and constraint that the sentence asks for in passing, and whether the sentence names the reply."""
    readers = readers_for(tags_in(sentence.text) & TAGS) if len(sentence.text) <= _LONGEST_SENTENCE else ()
    if not readers or any(frame_of(title).negated for title in sentence.frames):
        return
    tokens = tokenise(sentence.text)[1]
    # A label at the very end is the cue for the reply: "Your steps, in lowercase:".
    is_cue = sentence.text.endswith(":") and not (sentence.after or any_has(tokens, "material.handle", "passing.mine"))
    start = 0 if is_cue else _order_start(tokens)
    if start is None or any_has(tokens, "waiver") or any_has(tokens[:start], "material.report"):
        return
    tokens = tokens[start:]
    is_about_reply = names_reply(tokens)
    for at, kind, constraint in demands_in(sentence.text, tokens, readers):
        if is_about_reply or kind == "echo" or not _is_about_other_work(tokens, at):
            yield kind, constraint, is_about_reply


def closing_sentences(text: str, known: Container[str]) -> Iterator[Sentence]:
    """The last sentences of a message. Pasted material has no marked end, and a request often follows it there."""
    if ":" not in text and "\n" not in text and ".." not in text:
        return  # nothing in it is taken for material
    has_blocks = len(text) > _TAIL and any(mark in text for mark in ("```", "</", '"""'))
    lines = [block.text for block in prose_blocks(text if has_blocks else text[-_TAIL:])]
    spoken = [line.strip() for line in lines[-10:] if len(line.split(None, 3)) > 3]
    for line in spoken[-_LAST_LINES:]:
        for part in split(line[-_LONGEST_SENTENCE:])[-2:]:
            last = _AFTER_LABEL.split(part)[-1]
            is_cue = last.endswith(":") and text.rstrip().endswith(last)
            if last in known or not (is_cue or _speaks_of_reply(tokenise(last)[1])):
                continue
            if not _is_shown(text, last):
                yield Sentence(last, max(text.rfind(last), 0))


def _is_shown(text: str, last: str) -> bool:
    """The message shows a prompt or an example, or the sentence is all that follows "Translate this:"."""
    opening = tokenise(text[:200].partition("\n")[0].partition(":")[0])[1]
    if any_has(opening[-4:], "material.report", "material.example"):
        return True
    return len(text) - len(last) < 2 * _LONGEST_LABEL and any_has(opening, "material.handle")


def _speaks_of_reply(tokens: Sequence[Token]) -> bool:
    return names_reply(tokens) or any_has(tokens[:3], "verb.reply", "verb.give", "verb.tell", "passing.please")


def names_reply(tokens: Sequence[Token]) -> bool:
    return any_has(tokens[:3], "verb.reply") or any(
        (token.has("noun.reply") and _is_the_models(tokens[max(at - 3, 0) : at]))
        or (token.has("verb.reply") and tokens[at - 1].has("you"))
        for at, token in enumerate(tokens)
    )


def _is_the_models(before: Sequence[Token]) -> bool:
    """Not "this message" or "my answer"."""
    is_shown = any_has(before[-1:], "pointer", "passing.mine")
    return not is_shown and any_has(before, "own", "determiner", "number", "modifier")


def _order_start(tokens: Sequence[Token]) -> int | None:
    """Where the order begins. A statement has none, and a question has one only if it speaks of the reply."""
    for at in range(len(tokens)):
        joins = at > 0 and tokens[at - 1].has("conjunction.and") and tokens[at].has("verb.give", "verb.reply")
        may_begin = at == 0 or joins or tokens[at - 1].has("mark") or tokens[at].has("passing.please")
        if may_begin and (tokens[at].has("opener") or head_at(tokens, at)):
            return at
    if len(tokens) < 3:
        return None
    if says_your_reply(tokens):
        return None if any_has(tokens, "passing.past") or tokens[0].has("subordinator", "own") else 0
    # Tasks have more verbs than any lexicon: "solve the…", "sort these…".
    first = int(tokens[0].has("filler"))
    verb, following = tokens[first], tokens[first + 1]
    is_verb = not verb.has(*_NOT_AN_ORDER, "preposition", "condition", "subordinator", "you", "passing.past")
    has_object = following.has("determiner", "pointer", "pronoun", "speaker") or verb.has("infinitive")
    return 0 if is_verb and has_object and not verb.text.endswith(("ed", "ing")) and tokens[-1].text != "?" else None


def _is_about_other_work(tokens: Sequence[Token], at: int) -> bool:
    """The phrase describes a file, some code, a part of the reply, or the subject that is asked about."""
    if any_has(tokens[:at], "noun.artifact", "noun.code", "name", "passing.how") or _describes_material(tokens, at):
        return True
    placed = (i for i in range(at, min(at + 6, len(tokens))) if tokens[i].has("preposition.in", "preposition.to"))
    return any(any_has(tokens[i + 1 : i + 4], "noun.artifact", "noun.code", "name") for i in placed)


def _describes_material(tokens: Sequence[Token], at: int) -> bool:
    """It picks out something that is already there: "this note with emojis", "the dates that are in plain text"."""
    counted = next((i for i in range(at, min(at + 4, len(tokens))) if tokens[i].has("unit")), at)
    if any_has(tokens[counted + 1 : counted + 2], "pointer", "requester"):
        return True  # "in 3 paragraphs below"
    for link in range(at - 1, max(at - _LONGEST_LINK, 0), -1):
        owner = tokens[max(link - 4, 0) : link]
        if tokens[link].has("subordinator.relative"):
            return not any_has(owner, "determiner.a", "opener")
        if pattern("having").fullmatch(tokens[link].text) and at - link <= 2:
            return any_has(owner[:-1], "pointer", "passing.mine", "preposition.about")
    return False
