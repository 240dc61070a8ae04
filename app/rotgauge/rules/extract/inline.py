"""Reads what a user asks for in passing, inside a task: "solve it without any headings, in five paragraphs".

These are read from a phrase, and not from a whole clause, so are too unsure to test a reply against. They count only
where they go against a firm rule of a higher layer, since a rule on the very same thing makes a misreading unlikely.
"""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import islice
from typing import cast

from msgspec.structs import replace

from rotgauge.model.rules import Constraint, Format
from rotgauge.rules.extract.clauses import clauses_by_kind
from rotgauge.rules.grammar import Sentence, Token, quantity_before, tokenise
from rotgauge.rules.grammar.clause import WRITING
from rotgauge.rules.grammar.heads import head_at
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.material import prose_blocks
from rotgauge.rules.grammar.scope import ELSEWHERE, frame_of
from rotgauge.rules.grammar.segments import says_your_reply
from rotgauge.rules.grammar.tokens import any_has, first_with, implied, is_at, possible_tags, tags_of
from rotgauge.rules.kinds.measures.constraints import Highlights, Length, Placeholders, Reasoned, Title
from rotgauge.rules.kinds.wording.constraints import (
    Case,
    Contains,
    Echo,
    Emoji,
    Mark,
    Punctuation,
    Words,
    Wrapped,
)
from rotgauge.text.sentences import split

_LONGEST_LABEL = 30
_LONGEST_SENTENCE = 500
_LONGEST_LINK = 7
_TAIL = 2000
_LAST_LINES = 2
_AFTER_LABEL = re.compile(r"(?:(?<=[:?\]…])|(?<=\.\.)) +(?=[^\W\d_])")
_NOT_AN_ORDER = ("speaker", "determiner", "pronoun", "pointer", "mark", "number", "quote", "noun", "copula", "name")
Found = tuple[int, str, Constraint]
_FEW = 9
"""The most that "minimal" or "not excessive" can mean."""
_SHORTEST_EXPLANATION = 6
"""In words."""
_MOST_FOUND = 16
_TELLING = ("verb.tell", "account", "passing.account", "noun.reply", "verb.reply")
_REASONS = ("account", "passing.reasons", "passing.explain")
_ENDS_ADJECTIVES = ("noun", "unit", "preposition", "stop", "conjunction", "passing.version")
_WORDS = ("term.word", "term.words", "term.key", "term.phrase")
_FORMS = ("casing", "format", "sign", "unit.paragraphs", "passing.prose", "layout.bullets")
_SAYING = ("verb.say", "verb.add", "verb.insert", "passing.using")
_ENDS_WORDS = ("preposition", "stop", "pause", "subordinator", "condition", "verb", "number")
_NO_MARKUP: tuple[tuple[str, Constraint], ...] = (
    ("format", Format(("markdown",), forbidden=True)),
    ("highlights", Highlights(most=0)),
)
_BANNED: dict[str, tuple[tuple[str, Constraint], ...]] = {
    "layout.title": (("title", Title(forbidden=True)),),
    "passing.heading": (("title", Title(forbidden=True)),),
    "layout.bullets": (("length", Length(unit="bullets", most=0)),),
    "passing.list": (("length", Length(unit="bullets", most=0)),),
    "unit.sections": (("length", Length(unit="sections", most=1)),),
    "unit.placeholders": (("placeholders", Placeholders(most=0)),),
    "bracketed": (("placeholders", Placeholders(most=0)),),
    "passing.emphasis": (("highlights", Highlights(most=0)),),
    "passing.markup": (*_NO_MARKUP, ("title", Title(forbidden=True))),
    "format.markdown": _NO_MARKUP,
    "format.json": (("format", Format(("json",), forbidden=True)),),
    "feature.postscript": (("contains", Contains(feature="postscript", forbidden=True)),),
    "passing.addendum": (("contains", Contains(feature="postscript", forbidden=True)),),
    "emoji": (("emoji", Emoji(most=0)),),
    "casing.upper": (("case", Case("upper", forbidden=True)),),
    "casing.lower": (("case", Case("lower", forbidden=True)),),
    "sign.quotation": (("wrapped", Wrapped(forbidden=True)),),
}
_REACH = 10
_BANS = ("without", "negation", "verb.omit", "passing.avoiding")
_USING = ("verb.use", "verb.add", "verb.insert", "verb.contain", "verb.say", "holding", "passing.using")
_LINKS = ("preposition.in", "preposition.with", "preposition.as", "verb.give", *_USING)
_ENDS_MANNER = ("mark", "preposition", "without", "subordinator", "condition", "conjunction", "modal")
_MANNERS = ("case", "punctuation", "format", "length", "highlights", "placeholders", "detail")
_PROSE: tuple[tuple[str, Constraint], ...] = (
    ("format", Format(("plain",))),
    ("length", Length(unit="bullets", most=0)),
)
_ENDS = ("stop", "colon", "pause", "condition", "subordinator", "conjunction.but", "concession", "other_than", "only")
_IDLE = ("determiner", "modifier", "filler", "only", "whole", "all_of", "plenty", "count_filler")
_CUES = frozenset(
    {*_BANNED, *_FORMS, *_WORDS, *_SAYING, "term.letter", "verb.repeat", "unit", "single", "number"}
    | {"stepwise", "detail", *_REASONS}
)
"""A sentence with none of these tags asks for nothing that is read here."""


def constraints(sentence: Sentence) -> Iterator[tuple[str, Constraint, bool]]:
    """Each kind and constraint that the sentence asks for in passing, and whether the sentence names the reply."""
    if len(sentence.text) > _LONGEST_SENTENCE or _CUES.isdisjoint(possible_tags(sentence.text)):
        return
    if any(frame_of(title).negated for title in sentence.frames):
        return
    tokens = tokenise(sentence.text)[1]
    # A label at the very end is the cue for the reply: "Your steps, in lowercase:".
    is_cue = sentence.text.endswith(":") and not (sentence.after or any_has(tokens, "material.handle", "passing.mine"))
    start = 0 if is_cue else _order_start(tokens)
    if start is None or any_has(tokens, "waiver") or any_has(tokens[:start], "material.report"):
        return
    tokens = tokens[start:]
    is_about_reply = names_reply(tokens)
    banned = _reach_of_bans(tokens)
    readers = (_bans, _manners, _depth, _answers, _words)
    found = (one for read in readers for one in read(sentence, tokens, banned))
    for at, kind, constraint in islice(found, _MOST_FOUND):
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
    """The sentence speaks of the model's reply: "answer…", "your response"."""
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
    return any(any_has(tokens[i + 1 : i + 4], *ELSEWHERE) for i in placed)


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


def _bans(_sentence: Sentence, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    for at in (at for at, token in enumerate(tokens) if token.has("passing.minimal") and at not in banned):
        yield from _few(tokens, at + 1)
    for at, ban in banned.items():
        token = tokens[at]
        if token.has("verb.repeat") and at - ban <= 2:
            if is_at(tokens, at + 1, "mark") or any_has(tokens[at + 1 : at + 5], "request"):
                yield at, "echo", Echo(forbidden=True)
        elif not _is_object_of_ban(tokens, at, ban):
            continue
        elif any_has(tokens[ban:at], "soft", "passing.excess"):
            yield from _few(tokens, at)
        # "Table formatting" is only that.
        elif not (token.has("passing.markup") and is_at(tokens, at - 1, "format", "layout", "passing.heading", "noun")):
            yield from ((at, *found) for tag in sorted(token.tags & _BANNED.keys()) for found in _BANNED[tag])
            if mark := token.under("sign"):
                yield at, "punctuation", Punctuation(cast(Mark, mark), most=0)


def _few(tokens: Sequence[Token], at: int) -> Iterator[Found]:
    if is_at(tokens, at, "unit.placeholders"):
        yield at, "placeholders", Placeholders(most=_FEW)
    elif is_at(tokens, at, "passing.emphasis", "passing.markup"):
        yield at, "highlights", Highlights(most=_FEW)


def _manners(sentence: Sentence, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    """Has the kinds read a phrase such as "in lowercase" or "with 5 bullets" as if it followed "answer"."""
    for at, token in enumerate(tokens):
        if at in banned or not token.has(*_LINKS) or not (phrase := _phrase_after(tokens, at)):
            continue
        if any_has(phrase, "format", "passing.prose") and not any_has(tokens[: at + 1], *WRITING):
            continue  # "parse the settings in YAML"
        if phrase[-1].has("passing.prose") or {"unit.paragraphs", "noun.setting.format"} <= tags_of(phrase):
            yield from ((at + 1, name, constraint) for name, constraint in _PROSE)
        link = token if token.has("preposition") else implied(token, "with", "preposition.with")
        order = (implied(token, "answer", "verb.reply"), link, *phrase)
        for kind, clause in clauses_by_kind(Sentence(sentence.text, 0), order):
            for own in kind.read(clause) if kind.name in _MANNERS else ():
                yield at + 1, kind.name, replace(own, whole=False) if isinstance(own, Format) else own


def _phrase_after(tokens: Sequence[Token], at: int) -> Sequence[Token]:
    """Empty if it names something that is already there, lines of code, or what each of several things must have."""
    phrase = tokens[at + 1 : first_with(tokens, at + 1, _ENDS_MANNER)]
    unit = first_with(phrase, 0, ("unit",))
    is_each = unit < len(phrase) and (any_has(tokens[:at], "apiece", "number", "ordinal") or any_has(phrase, "apiece"))
    if is_each or any_has(phrase[:1], "determiner.the", "pointer") or any_has(phrase, "unit.lines"):
        return ()
    return phrase[: unit + 1] if any(not own.is_known for own in phrase[unit + 1 : unit + 2]) else phrase


def _depth(_sentence: Sentence, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    """As in "step by step" and "and explain why"."""
    for at, token in enumerate(tokens):
        if at not in banned and token.has("stepwise") and any_has(tokens, *_TELLING):
            yield at, "detail", Reasoned(brief=False, stepwise=True)
        elif at not in banned and token.has(*_REASONS) and not any_has(tokens, "amount", "number"):
            lead = _word_before(tokens, at, "detail", "own", "speaker")
            if token.has("passing.explain") or is_at(tokens, lead, "verb.give", "verb.add", "preposition.with"):
                yield at, "length", Length(unit="words", least=_SHORTEST_EXPLANATION)


def _answers(_sentence: Sentence, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    """As in "one definitive answer" and "three different responses"."""
    for at, token in enumerate(tokens):
        if at in banned or not (token.has("single", "number") and any_has(tokens[:at], "verb", "preposition.in")):
            continue
        noun = first_with(tokens[: at + 5], at + 1, _ENDS_ADJECTIVES)
        quantity = quantity_before(tokens, at + 1)
        least, most = (quantity.least, quantity.most) if quantity else (1, 1)
        if is_at(tokens, noun, "noun.reply", "passing.version") and not any_has(tokens[noun + 1 : noun + 3], "apiece"):
            yield noun, "length", Length(unit="answers", least=least, most=most)
        elif most == 1 and is_at(tokens, at + 1, "unit.words", "term.letter") and any_has(tokens[:at], "verb.reply"):
            yield at, "length", Length(unit="words", least=1, most=1)


def _words(sentence: Sentence, tokens: Sequence[Token], banned: dict[int, int]) -> Iterator[Found]:
    """Any word may be the one that a higher rule requires or forbids, so each candidate is given."""
    if not any_has(tokens, *_USING, *_BANS, "verb.occur", "preposition.with"):
        return
    times = next((at for at, token in enumerate(tokens) if token.has("times.unit")), None)
    quantity = quantity_before(tokens, times) if times else None
    done = -1
    for at, token in enumerate(tokens):
        is_named, letters = token.has(*_WORDS, "term.letter"), token.has("term.letter")
        if at <= done or not (is_named or token.has(*_SAYING)):
            continue
        words, done = _words_after(sentence.text, tokens, at)
        if words and quantity and is_named and at not in banned:
            yield at, "words", Words(words[:1], letters=letters, least=quantity.least, most=quantity.most)
        elif words and not any_has(tokens, "times"):
            yield at, "words", Words(words, letters=letters, most=0 if at in banned else None)


def _words_after(text: str, tokens: Sequence[Token], at: int) -> tuple[tuple[str, ...], int]:
    """The quoted or unknown words, or the letters, that follow a token, and the index of the last one looked at."""
    letters, items, last = tokens[at].has("term.letter"), [], at
    for last, word in enumerate(tokens[at + 1 : at + _REACH], at + 1):
        if word.has(*_WORDS, "term.letter") and not tokens[at].has(*_WORDS, "term.letter"):
            last -= 1
            break
        if word.has("quote"):
            items.append(text[word.start + 1 : word.end - 1].strip(" ,."))
        elif (len(word.text) == 1 and word.text.isalpha()) if letters else not word.tags:
            items.append(text[word.start : word.end])
        elif word.has(*_ENDS_WORDS, *_BANS) and not word.has("thus"):  # "fruits like kiwi" goes on
            break
    return tuple(dict.fromkeys(item for item in items if item and (len(item) == 1) == letters)), last


def _word_before(tokens: Sequence[Token], at: int, *idle: str) -> int:
    """The nearest earlier token that is not idle."""
    return next((i for i in range(at - 1, max(at - _REACH, -1), -1) if not tokens[i].has(*_IDLE, *idle)), -1)


def _reach_of_bans(tokens: Sequence[Token]) -> dict[int, int]:
    """For each token that a negation reaches, the negation's index."""
    reached: dict[int, int] = {}
    for first, token in enumerate(tokens):
        is_answer = first > 1 and tokens[first - 2].has("fixed_answer")  # "yes or no"
        if not token.has(*_BANS) or first in reached or is_answer:
            continue
        for at in range(first + 1, min(first + _REACH + 1, len(tokens))):
            word = tokens[at]
            goes_on = word.has("verb") and tokens[at - 1].has("conjunction.and", "comma") and not word.has("noun")
            if word.has(*_ENDS) or (goes_on and not word.has("marked", "verb.highlight")):
                break
            reached[at] = first
    return reached


def _is_object_of_ban(tokens: Sequence[Token], at: int, ban: int) -> bool:
    """Not so in "do not answer without a title" or "don't change the title"."""
    between = tokens[ban + 1 : at]
    if any_has(between, *_BANS) and not all(t.has("conjunction") for t in between if t.has(*_BANS)):
        return False
    if any_has(between, "number", "ordinal", "preposition.about", "preposition.of", "preposition.for"):
        return False
    if tokens[ban].has("negation.verbal") and not tokens[ban].has("negation.bare", "passing.avoiding"):
        return any_has(between[:2], *_USING, "verb.give", "verb.write", "verb.shape", "verb.reply") or not between
    return not any_has(between, "determiner.the", "pointer") or any_has(between, "verb.repeat")
