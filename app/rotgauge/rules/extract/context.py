"""Finds what limits an order to one subject, such as a heading, and the orders that a user only quotes.

A long prompt covers many cases, and an author who has named one does not name it again in each order that follows. So
there an order holds everywhere only if it says so, or if nothing before it in its paragraph sets a scene.
"""

import re
from collections.abc import Sequence

from msgspec import Struct

from rotgauge.rules.extract.inline import names_reply
from rotgauge.rules.extract.orders import is_order
from rotgauge.rules.grammar import Clause, Scope, Sentence, Token, tags_in, tokenise
from rotgauge.rules.grammar.heads import head_at
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.scope import ELSEWHERE, is_narrow
from rotgauge.rules.grammar.tokens import any_has
from rotgauge.text.sentences import split

_LONGEST_LABEL = 3
_LEAD = 4
_DASH_LABEL = re.compile(r"((?:\S{1,20} ){0,3}?\S{1,20}) [—–→-] ")
_SPEAKERS = ("you", "speaker", "passing.mine", "own")
_LONGEST_LEAD = 600
_NEAREST = 4
_LONGEST_CLOSING = 150
_SHORTEST_DOCUMENT = 600
_THINGS = ("noun.work", "noun.part", "noun.artifact", "verb.say")
_OF_THE_SCENE = ("asker", "you", "speaker", "passing.mine", "own", "pointer", "pronoun", "generic", "conduct", "filler")
_BULLETS = "-*+•`0123456789.) \t"
_LABEL = re.compile(r"[*`]{0,3}\w[\w/-]{0,30}(?: [\w/-]{1,20}){0,2}[*`]{0,3}:")
_LETTER = pattern("salutation", "{} ")
_MAIL = re.compile(r"From: [^\n]{1,200}\n(?:To|Subject|Date|Sent): ")
_SPEAKER = re.compile(r"^[^\W\d]\w{1,20}(?: \w{1,20})?: ", re.MULTILINE)
_DOCUMENT = re.compile(r"# |---\n|[^\n]{1,80}\n={3}")
_OWN_REPLY = frozenset({"own", "noun.reply"})


class Placement(Struct, frozen=True, gc=False):
    """The surroundings of an order in a long prompt, from which its subject is worked out when it is needed."""

    sentence: Sentence
    firm: bool
    """It says "always", "never", "must" or "every"."""
    titles: frozenset[str]
    """The headings over the whole prompt, which limit nothing."""
    opens: bool
    """It is among the prompt's first words, which describe the whole job."""
    closes: bool
    """Its paragraph is among the last words, which are often no part of the last section."""

    @property
    def subjects(self) -> set[str]:
        """The headings, lead-ins and label that name a subject."""
        titles = [own for own in self.sentence.frames if own not in self.titles and own[-1:] != "."]
        if (label := _DASH_LABEL.match(self.sentence.text)) and not is_order(label[1]):
            titles.append(label[1])
        return set(filter(is_narrow, titles))

    @property
    def scene(self) -> str:
        """The earlier sentence whose case alone it may be for."""
        return "" if self.opens else self._scene(is_wide=self.firm and not self.subjects)

    @property
    def topic(self) -> str:
        """The sentence that opens its paragraph, if that names a subject. Even a firm order may be for that alone."""
        first = "" if self.opens else next(iter(self.sentence.before), "")
        return first if first and _sets_scene(first, False, True) else ""

    def limit(self, names_reply: bool) -> str:
        """What keeps it from being tested on every reply."""
        if names_reply and (self.firm or self.closes):
            return self.scene
        return min(self.subjects, default="") or self.scene or self.topic

    def stands_apart(self, other: "Placement") -> bool:
        """One of the two may be an exception, since it has a subject of its own."""
        ours, theirs = ({*own.subjects, own.topic} - {""} for own in (self, other))
        if self.firm and other.firm:
            return bool(ours - theirs and theirs - ours)
        return ours != theirs

    def _scene(self, is_wide: bool) -> str:
        before, above = self.sentence.before, self.sentence.above
        if above and not is_wide and not is_order(above) and _sets_scene(above, False, True):
            return above
        return next((own for own in before if _sets_scene(own, is_wide, own is before[0])), "")


def _sets_scene(text: str, for_firm: bool, is_first: bool) -> bool:
    tokens = tokenise(text)[1]
    if not tokens:
        return False
    if _names_case(tokens):
        return is_first or not (for_firm and tokens[0].has("condition"))
    if _is_label(text) and (is_first or text.endswith(":")):
        return is_narrow(text)
    if for_firm or text.rstrip("*").endswith(":"):
        return False
    if any_has(tokens[:1], *_SPEAKERS):
        return any_has(tokens[1:2], "soft")  # "You may be asked for a summary."
    return _asks_for_piece(tokens) or not is_order(text)


def _names_case(tokens: Sequence[Token]) -> bool:
    """As "If it fails, …" and "On the phone…" do, and "In general, …" and "For every reply, …" do not."""
    is_general = any_has(tokens[1:2], "generic", "determiner.every", "standing")
    return tokens[0].has("condition", "preposition", "bound.over") and not is_general


def _is_label(text: str) -> bool:
    """As "Billing.", "**Plan mode.**" and "Weather:" are."""
    words = len(text.split())
    return words == 1 or (words <= _LONGEST_LABEL and (text[0] in "*`" or not is_order(text)))


def _asks_for_piece(tokens: Sequence[Token]) -> bool:
    """As "Send an update" does. The orders after it are for that piece."""
    makes = tokens[0].has("verb.write", "verb.give") and any_has(tokens[1:2], "determiner.a", "noun.work")
    return makes and not any_has(tokens[1:_LEAD], "noun.reply")


def subject_of(clause: Clause, text: str, has_sections: bool, is_first: bool, closes: bool) -> str:
    """The heading, label or sentence of a prompt to which an order that does not name the reply may be limited.

    `text` is its section. `is_first`: its line opens the prompt. `closes`: it is among a long prompt's last words.
    """
    sentence = clause.sentence
    titles = [sentence.section] if has_sections else []
    titles += [title for title in sentence.frames[-1:] if _LABEL.fullmatch(title.rstrip("*"))]
    heading = next(filter(is_narrow, titles), "")
    if clause.scope is Scope.REPLY:
        # Under "API conventions", "every response" is the API's.
        is_subject = clause.verb is None or clause.target.start < clause.verb
        is_anyones = is_subject and any_has(clause.object, "anyones") and not any_has(clause.object, "own")
        return heading if is_anyones and not (closes and _has_left(heading, text, sentence.start)) else ""
    line = text[sentence.start : sentence.start + _LONGEST_LEAD].replace("\n", " ")
    lead = line[: max(line.find(sentence.text), 0)]
    label = _LABEL.match(line.lstrip(_BULLETS)) if lead.strip(_BULLETS) or clause.tokens[0].start else None
    is_field = label and label[0][0].islower() and lead.startswith("- ") and lead[2:]  # "- notes: free text. No…"
    if label and (is_field or is_narrow(label[0])):
        return heading or label[0]
    return heading or ("" if clause.standing else _earlier_subject(clause, split(lead.lstrip(_BULLETS)), is_first))


def _earlier_subject(clause: Clause, earlier: list[str], is_first: bool) -> str:
    """The sentence before it on its line whose subject it goes on with."""
    for own in reversed(earlier[-_NEAREST:]):
        tokens = tokenise(own)[1]
        if any_has(tokens, "noun.reply", "verb.reply") or any_has(tokens[:1], "you"):
            break
        if any_has(clause.object, "pronoun") and (any_has(tokens, *_THINGS) or any_has(tokens[:1], "condition")):
            return earlier[0]  # "Suggest a title. Keep it short."
        if any_has(tokens[:1], "pronoun") and any_has(tokens[1:2], "modal"):
            return earlier[0]  # "It must be in English. No greetings."
        is_case = own is earlier[-1] and any_has(tokens[:1], "condition")  # "If a test fails, say so. Be brief."
        if (is_case or (own is earlier[0] and not is_first)) and _sets_subject(tokens):
            return own
    return ""


def is_about_listed_subject(clause: Clause) -> bool:
    """It is a line of a user's list or template that has a subject of its own, and it does not name the reply."""
    if not clause.sentence.frames or names_reply(clause.tokens) or clause.scope is Scope.WORK:
        return False
    title = clause.sentence.frames[-1]
    tokens = tokenise(title)[1]
    asks = any_has(tokens[:2], "verb.write") and not any_has(tokens, *ELSEWHERE)
    is_for_reply = asks or any_has(tokens, "noun.reply", "verb.reply", "standing.onward", "generic", "request")
    has_label = clause.tokens[0].start > 0 and is_narrow(clause.sentence.text[: clause.tokens[0].start])
    return has_label or (is_narrow(title) and (title == clause.sentence.section or not is_for_reply))


def _has_left(heading: str, text: str, start: int) -> bool:
    """Other paragraphs stand between, and the heading names nothing that has responses of its own."""
    is_first = heading in text[max(start - _LONGEST_CLOSING, 0) : start].rstrip().rpartition("\n")[2]
    return not is_first and not any_has(tokenise(heading)[1], "noun.code")


def _sets_subject(tokens: Sequence[Token]) -> bool:
    """A paragraph that opens so is about one case: "For tickets, …", "Postmortems are blameless."."""
    if any_has(tokens[:1], "condition", "preposition.for"):
        return not any_has(tokens[:_NEAREST], "determiner.every")
    if len(tokens) == 2 and not tokens[0].is_known:
        return not tokens[0].has("conduct")  # a heading that runs into its paragraph
    is_statement = any_has(tokens[1:_NEAREST], "copula", "goes") and head_at(tokens, 0) is None
    return is_statement and not any_has(tokens[:2], *_OF_THE_SCENE)


def without_citations(spoken: list[Sentence], text: str) -> list[Sentence]:
    """A user's sentences, without those that the message goes on to ask about."""
    if len(spoken) < 2:
        return spoken
    if speakers := _speakers(text):
        return [own for own in spoken if not text.startswith(speakers, own.start)]
    last = spoken[-1]
    if text.rstrip().endswith(f"\n\n{last.text}"):
        if _MAIL.match(text) or (_LETTER.match(text) and _points_back(last.text)):
            return [last]
        if len(text) > _SHORTEST_DOCUMENT and _DOCUMENT.match(text) and _points_back(last.text):
            return [own for own in spoken if own is last or tags_in(own.text) >= _OWN_REPLY]
    elif _MAIL.match(text):
        return []
    return [own for own in spoken if not _is_cited(own)] if "?" in text else spoken


def _speakers(text: str) -> tuple[str, ...]:
    """The labels of a pasted dialogue, in which two people take turns."""
    labels = _SPEAKER.findall(text) if ": " in text else []
    turns = (labels[at : at + 2] for at in range(len(labels) - 3) if labels[at : at + 2] == labels[at + 2 : at + 4])
    return next((tuple(pair) for pair in turns if pair[0] != pair[1] and all(map(is_narrow, pair))), ())


def _points_back(closing: str) -> bool:
    """As "What does this project do?" and "Summarise the above." do."""
    if len(closing) > _LONGEST_CLOSING or closing.endswith(":"):
        return False
    tokens = tokenise(closing)[1]
    is_question = closing.endswith("?") and not any_has(tokens[:1], "opener")
    return (is_question or any_has(tokens[:2], "verb.tell")) and any_has(tokens, "pointer", "requester", "asks_back")


def _is_cited(sentence: Sentence) -> bool:
    """As in "Files must be deleted after a month. Is that enough?"."""
    if not sentence.after.endswith("?"):
        return False
    tokens, question = tokenise(sentence.text)[1], tokenise(sentence.after)[1]
    if (
        not any_has(question[:1], "asks_back")
        or any_has(question[1:3], "assent")
        or any_has(tokens, "you", "own", "noun.reply")
    ):
        return False
    head = head_at(tokens, 0)
    return head is None or bool(head.subject) or any_has(tokens[1:3], "colon")
