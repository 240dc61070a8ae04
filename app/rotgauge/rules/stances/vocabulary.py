"""Splits a sentence into words, and gives each its role in the sentence and the term that it shares with its synonyms.

Stances are about any subject, so their word lists (`words/*.toml`) stand apart from the lexicon, where a known word
means that a clause is about the reply. An entry covers every form that has its stem, except under `[role]`, where it is
exact.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from rotgauge.rules.grammar.lexicon import fold, language_of, pattern, source_of
from rotgauge.text.caching import Memo
from rotgauge.text.words import stem

ADVERB = "~"
"""It begins the term of an adverb."""
VERBAL = ("gerund", "participle")
TITLE_ROLES = ("heading", "wrong")
"""Such a word has its role in a title or before a verb. After the verb it is a word like any other."""
_TOKEN = re.compile(
    r"[a-z]{1,40}+(?=[ ,])|"  # most tokens are plain words, and need not try the rest
    rf"""`[^`]{{1,80}}`|["“„«][^"”»]{{1,80}}["”»]|{source_of("date_format")}"""
    r"""|\d\d?(?::\d\d){1,2}(?!\w)|\d{1,12}(?:[.,]\d{1,6}){0,3}(?!\w)|\w{1,40}+(?:['./]\w{1,40}+){0,4}+|[,;:—–$€£₽%?]|(?<!\S)--?(?!\S)"""
)
_DERIVED_WORD = re.compile(r"...(?:al|er|ion|ment|[ae]nce|ly|ive|ant|ful|able|ic)s?$")
_NO_GERUNDS = ("bring", "string", "thing")
_NO_ADVERBS = ("ply", "mily", "mbly", "maly", "poly", "thly", "ekly", "aily", "early", "erly", "stly", "taly")
_NUMBER = re.compile(r"[0-9]{1,12}(?:,[0-9]{3})*(?:[.,][0-9]{1,6})?")
_NAMING = frozenset({"", "unsure", "before", "after", "not"})
_MARKS = {",": "comma", ":": "colon", "?": "question", **dict.fromkeys((";", "—", "–", "-", "--"), "pause")}


class Word(Struct, frozen=True, gc=False):
    """A word or phrase of a sentence, with what the word lists say of it."""

    term: str
    """What it names: the same for its inflected forms and its synonyms."""
    role: str = ""
    """What it does in a sentence, if it names nothing."""
    action: str = ""
    """What it means as a verb, if it is known as one."""
    form: str = ""
    """`imperative`, `infinitive`, `gerund`, `participle` or `adjective`, if it can be one."""
    number: float | None = None
    stem: str = ""
    text: str = ""
    """In lower case. Empty for a phrase, and for a word that the sentence only implies."""
    language: str = "en"
    tags: frozenset[str] = frozenset()
    """What it is to the parser, in the tags of the lexicon. They follow from the other fields."""

    def __post_init__(self) -> None:
        force_setattr(self, "tags", _tags(self.role, self.form, bool(self.action), self.language))

    @property
    def is_known(self) -> bool:
        return bool(self.tags) and "finite" not in self.tags

    def has(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)


@cache
def _tags(role: str, form: str, is_verb: bool, language: str) -> frozenset[str]:
    tags = table("common")["tags"]
    own = tags["role"].get(role, role) if role else tags["verb" if is_verb else "other"].get(form or "plain", "")
    return frozenset(f"{own} {tags['english' if language == 'en' else 'inflected'].get(role or form, '')}".split())


class Vocabulary:
    """The word lists of one language."""

    def __init__(self, language: str) -> None:
        self.language = language
        self._roles: dict[str, Word] = {}
        self._terms: dict[str, str] = {}
        self._actions: dict[str, str] = {}
        self._imperatives: set[str] = set()
        self._phrases: dict[tuple[str, ...], list[tuple[list[str], Word]]] = defaultdict(list)
        self._word = Memo(lambda text: replace(self._meaning(text), language=language))
        for section, key, entry in _entries(language):
            self._learn(section, key, entry)
        for phrases in self._phrases.values():
            phrases.sort(key=lambda phrase: -len(phrase[0]))

    def words(self, text: str) -> list[Word]:
        """Of a text in lower case. A phrase of the word lists, or a quotation, is one word."""
        plain = list(map(self._word.__getitem__, _TOKEN.findall(text)))
        stems = [word.stem for word in plain]
        if self._phrases.keys().isdisjoint(pairwise(stems)):
            return plain
        words, at = [], 0
        while at < len(plain):
            word, end = plain[at], at + 1
            for phrase, meaning in self._phrases.get(tuple(stems[at : at + 2]), ()):
                if stems[at : at + len(phrase)] == phrase:
                    end = at + len(phrase)
                    word = _inflected(meaning, plain[at:end]) if meaning.action else meaning
                    break
            words.append(word)
            at = end
        return words

    def action_of(self, word: Word) -> str:
        """What it means as a verb, or what the verb does that it is made from, as "removal" is."""
        root = pattern("derived").sub("", word.stem)
        return word.action or self._actions.get(root) or self._actions.get(self._stem(root + "ate"), "")

    def _learn(self, section: str, key: str, entry: str) -> None:
        stems = list(map(self._stem, entry.split()))
        idea = " ".join(stems) if key == "other" or (section == "role" and key in TITLE_ROLES) else key
        if section == "role":
            word = Word(ADVERB + stems[-1] if key == "adverb" else idea, key)
        elif section == "number":
            number, _, unit = key.partition(" ")
            word = Word(unit or number, number=float(number))
        else:
            word = Word(idea, action=idea, form="imperative") if section == "verb" else Word(idea)
        if len(stems) > 1:
            self._phrases[tuple(stems[:2])].append((stems, replace(word, language=self.language)))
        elif section in ("role", "number"):
            self._roles[entry] = word
        elif section == "verb":
            self._actions[stems[0]] = idea
            self._imperatives.add(entry)
        else:
            self._terms[stems[0]] = idea

    def _stem(self, text: str) -> str:
        text = text.removesuffix("'s")
        if not text.isalpha():
            return text
        if self.language == "en":  # Snowball would make "customer" a custom, and "informal" information
            return text.removesuffix("s") if _DERIVED_WORD.search(text) else stem(text, "en")
        root = stem(text, self.language)
        return pattern("left_by_snowball").sub("", root if len(root) > 2 else text[:4])

    def _meaning(self, text: str) -> Word:
        if text in _MARKS:
            return Word(text, _MARKS[text], stem=text, text=text)
        if text[0] in '`"“„«':
            return Word(self._meaning(text[1:-1].strip('`"“„« .,') or "_").term, stem=text, text=text)
        if _NUMBER.fullmatch(text):
            digits = re.sub(r",(?=\d{3}\b)", "", text).replace(",", ".")
            return Word(text, number=float(digits), stem=text, text=text)
        root = self._stem(text)
        if text in self._roles:
            return replace(self._roles[text], stem=root, text=text)
        term, action = self._terms.get(root, ""), self._actions.get(root, "")
        if text.endswith("ly") and len(text) > 5 and not (term or action or text.endswith(_NO_ADVERBS)):
            return Word(ADVERB + root, "adverb", stem=root, text=text)
        return Word(term or root.replace(":", "."), "", action, self._form(text), None, root, text)

    def _form(self, text: str) -> str:
        if self.language == "en":
            if text in self._imperatives:
                return "imperative"
            if text.endswith("ing") and not text.endswith(_NO_GERUNDS):
                return "gerund"
            return "participle" if text.endswith("ed") else ""
        if pattern("plural_imperative").sub("", text) in self._imperatives and not pattern("infinitive").search(text):
            return "imperative"
        forms = ("infinitive", "imperative", "gerund", "adjective")
        return next((form for form in forms if pattern(form).search(text)), "")


def words_of(text: str) -> tuple[str, list[Word]]:
    """The text's language and its words."""
    folded = pattern("quoted_pronoun").sub(lambda match: match[0][1:-1], fold(text))
    if "-" in folded:
        folded = pattern("date_with_hyphens").sub(lambda match: match[0].replace("-", "/"), folded)
    language = language_of(folded)
    return language, vocabulary(language).words(folded)


def terms(words: Sequence[Word]) -> tuple[str, ...]:
    """What the words name, in sorted order."""
    return tuple(sorted({word.term for word in words if word.role in _NAMING}))


def has_value(words: Sequence[Word]) -> bool:
    """One of them is a number, or may be a value of a setting, such as `indent:tabs`."""
    return any(word.number is not None or (":" in word.term and not word.role) for word in words)


def _inflected(verb: Word, parts: list[Word]) -> Word:
    """A verb of several words has the form of the one that is inflected: "making up", "force-pushing"."""
    form = parts[0].form or next((part.form for part in parts if part.form in VERBAL), "")
    return replace(verb, form=form) if form and not parts[0].role else verb


@cache
def vocabulary(language: str) -> Vocabulary:
    return Vocabulary(language)


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("words", f"{name}.toml").read_text("utf-8"))


def term_class(name: str) -> frozenset[str]:
    """A list of terms under `[class]` in `common.toml`."""
    return frozenset(listed(table("common")["class"][name]))


def listed(text: str) -> list[str]:
    return [" ".join(entry.split()) for entry in fold(text).split(",") if entry.strip()]


def _entries(language: str) -> Iterator[tuple[str, str, str]]:
    """Each section, key and entry."""
    for name in ("common", language):
        for section in ("role", "number", "verb", "term"):
            for key, text in table(name).get(section, {}).items():
                yield from ((section, key, entry) for entry in listed(text))
