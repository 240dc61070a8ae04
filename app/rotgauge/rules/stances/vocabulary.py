"""Cuts a sentence into words, and gives each its role, its stem and the idea that it shares with its synonyms.

These kinds read sentences about any subject, so their word lists (`words/*.toml`) stand apart from the lexicon, where
a known word means that a clause is about the reply. An entry covers every form that has its stem, except under
`[role]`, where it is exact.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from importlib.resources import files
from itertools import chain
from operator import iadd
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from rotgauge.rules.grammar.lexicon import fold
from rotgauge.text.caching import Memo

_TOKEN = re.compile(
    r"""[^\W\d_]{1,40}+(?![\w'./])|[dmyдмгr]{2,4}[./-][dmдм]{2}[./-][dmyдмгr]{2,4}\b|\d{1,12}(?:[.,]\d{1,6}){0,3}(?!\w)"""
    r"""|\w{1,40}+(?:['./]\w{1,40}+){0,4}+|[,;:—–$€£₽%?]|^--?$|`[^`]{1,80}`|["“„«][^"”»]{1,80}["”»]"""
)
_QUOTATION = re.compile(r"""(`[^`]{1,80}`|["“„«][^"”»]{1,80}["”»])""")
_DATE = re.compile(r"(?<!\w)(yyyy|rrrr|гггг|dd|дд|mm|мм)-(mm|мм|dd|дд)-(?=[dyrдг]{2})")
_CYRILLIC = re.compile("[а-я]{2}")
_POLISH_ORDER = re.compile("[aiu]j ")
_POLISH_LETTER = re.compile("[ąćęłńśźż]")
POLISH_WORDS = frozenset(
    {
        "nie",
        "zawsze",
        "nigdy",
        "tylko",
        "oraz",
        "jest",
        "w",
        "z",
        "na",
        "dla",
        "pisz",
        "musi",
        "wynosi",
        "maksymalny",
        "maksymalna",
        "bez",
        "przed",
        "lub",
    }
)
_ENDINGS = {
    "pl": re.compile(
        r"(?<=...)(?:(?:ow|yw)?a(?:ć|ni[aeu]|n[aeyo])|[aiuy]j(?:cie)?|[eiy]ć|ami|ach|ego|emu|[iy]ch|[iy]mi?"
        r"|ów|om|owi|i?em|ej|i?[aąeęiouy])$"
    ),
    "ru": re.compile(
        r"(?<=...)(?:(?:ов|ев)?[аяие]ть(?:ся)?|(?:ов)?ани[еяй]|[аяую]й(?:те|ся|тесь)?|[иь]те(?:сь)?|ись|и?[ая]м[и]?|и?[ая]х|[ое]го"
        r"|[ое]му|[иы]ми|[иы][ехйм]|[ое][вйме]|ая|ую|и?[аяеиоуыюьй])$"
    ),
}
_LONGEST_ENDING = 7
_IMPERATIVE = {
    "pl": re.compile(r"..[aiuy]j(?:cie)?$"),
    "ru": re.compile(r"..(?:[аяую]й(?:те|ся|тесь)?|ьте|итесь)$"),
}
_NOT_VERBS = frozenset({"rodzaj", "zwyczaj", "kraj", "tutaj", "dzisiaj", "wczoraj", "случай", "край", "китай"})
_INFINITIVE = re.compile(r"(?:[aeiyą]ć|[аеиыя]ть(?:ся)?)$")
_GERUND = re.compile(r"..(?:[aeę](?:ni|ci)[ea]|[аея]ни[ея])$")
# What makes a noun, a participle or a finite form of a verb's stem, and what the verb may have in its place.
_DERIVED = re.compile(
    r"(?<=...)(?:ication|ation|ion|ment|ure?|al|ag|[aeo]n|[aiy]ł|[au]j(?:em)?|[аея]н+|[аяи]л|[аяу]ет|ит)$"
)
_VERB_ENDS = ("", "at", "ыв", "ив")
_ADJECTIVE = re.compile(r"...(?:(?:ow|n|sk|ck|ł)(?:[aeyąi]|[iy]ch|i?ego|ie)|[ыи][ейх]|ая|ую|о[ей]|ого)$")
_NO_GERUNDS = ("bring", "string", "thing")
_NO_ADVERBS = ("ply", "mily", "mbly", "maly", "poly", "thly", "ekly", "aily", "early", "erly", "stly", "taly")
_LONGEST_WORD, _LONGEST_QUOTED = 40, 80  # as in _TOKEN
_DOUBLED = frozenset(letter * 2 for letter in "bdglmnprt")
_NUMBER = re.compile(r"[0-9]{1,12}(?:,[0-9]{3})*(?:[.,][0-9]{1,6})?")
_QUOTED_PRONOUN = re.compile('[«"„](ты|вы|ty)[»"”]')
_NAMING = frozenset({"", "unsure", "before", "after", "not"})
_MARKS = {",": "comma", ":": "colon", "?": "question", **dict.fromkeys((";", "—", "–", "-", "--"), "pause")}


ADVERB = "~"
"""It begins the term of an adverb."""
VERBAL = ("gerund", "participle")
TITLE_ROLES = ("heading", "wrong")
"""Such a word has its role in a title or before a verb. After the verb it is a word like any other."""


class Word(Struct, frozen=True, gc=False):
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
    seconds: frozenset[str] = frozenset()
    """The stems that can follow it in a phrase."""


_NONE: frozenset[str] = frozenset()


class Vocabulary:
    def __init__(self, language: str) -> None:
        self.language = language
        self._roles: dict[str, Word] = {}
        self._terms: dict[str, str] = {}
        self._actions: dict[str, str] = {}
        self._imperatives: set[str] = set()
        self._phrases: dict[tuple[str, ...], list[tuple[tuple[str, ...], Word]]] = defaultdict(list)
        for name in ("common", language):
            for section, key, entry in _entries(table(name)):
                self._learn(section, key, entry)
        for phrases in self._phrases.values():
            phrases.sort(key=lambda phrase: -len(phrase[0]))
        self._seconds: dict[str, frozenset[str]] = {}
        for first, second in self._phrases:
            self._seconds[first] = self._seconds.get(first, _NONE) | {second}
        self._known = frozenset({*self._terms, *self._actions, *self._seconds})
        self.chunks = Memo(self._chunk)

    def _learn(self, section: str, key: str, entry: str) -> None:
        stems = tuple(map(self._stem, entry.split()))
        idea = " ".join(stems) if key in ("other", *TITLE_ROLES) else key
        if section == "role":
            word = Word(ADVERB + stems[-1] if key == "adverb" else idea, key)
        elif section == "number":
            number, _, unit = key.partition(" ")
            word = Word(unit or number, number=float(number))
        else:
            word = Word(idea, action=idea, form="imperative") if section == "verb" else Word(idea)
        if len(stems) > 1:
            self._phrases[stems[:2]].append((stems, word))
        elif section in ("role", "number"):
            self._roles[entry] = word
        elif section == "verb":
            self._actions[stems[0]] = idea
            self._imperatives.update((entry, entry + "те", entry + "cie"))
        else:
            self._terms[stems[0]] = idea

    def _stem(self, text: str) -> str:
        text = text.removesuffix("'s")
        if self.language != "en":
            ending = _ENDINGS[self.language].search(text, len(text) - _LONGEST_ENDING)
            if ending:
                text = text[: ending.start()]
            elif len(text) > 4 and text.endswith(("ek", "ок", "ек")):
                text = text[:-2] + text[-1]  # the vowel drops out of the other forms
            elif text.endswith("ść"):
                text = text[:-1] + "c"
        elif text[-1:] in "sdgey":  # the last letters of its endings
            size, two = len(text), text[-2:]
            if (size > 4 and text[-3:] in ("ies", "ied")) or (size > 5 and text[-3:] == "ing"):
                text = text[: -4 if size > 6 and text[-4] == "y" else -3]
            elif size > 4 and two in ("ed", "es"):
                text = text[: -3 if size > 5 and text[-3] == "y" else -2]
            elif (size > 3 and two[1] in "ey") or (size > 2 and two[1] == "s" and two[0] not in "su"):
                text = text[:-1]
        return text[:-1] if text[-2:] in _DOUBLED else text

    def _meaning(self, text: str) -> tuple[str, Word]:
        if text in _MARKS:
            return text, Word(text, _MARKS[text])
        if text[0] in '`"“„«':
            return text, Word(self._meaning(text[1:-1].strip('`"“„« .,') or "_")[1].term)
        if text[0] <= "9" and _NUMBER.fullmatch(text):
            digits = re.sub(r",(?=\d{3}\b)", "", text).replace(",", ".")
            return text, Word(text, number=float(digits))
        stem = self._stem(text)
        word = self._roles.get(text)
        return stem, word or Word(self._terms.get(stem, stem), "", self._actions.get(stem, ""), self._form(text))

    def _form(self, text: str) -> str:
        if self.language == "en":
            if text in self._imperatives:
                return "imperative"
            return (
                "gerund"
                if text.endswith("ing") and not text.endswith(_NO_GERUNDS)
                else "participle"
                if text.endswith("ed")
                else ""
            )
        if _INFINITIVE.search(text):
            return "infinitive"
        is_order = text in self._imperatives or _IMPERATIVE[self.language].search(text)
        if is_order and text not in _NOT_VERBS:
            return "imperative"
        return "gerund" if _GERUND.search(text) else "adjective" if _ADJECTIVE.search(text) else ""

    def action_of(self, word: Word) -> str:
        """What it means as a verb, or what the verb does that it is made from: "removal", "удаление"."""
        root = _DERIVED.sub("", word.stem)
        return word.action or next(filter(None, (self._actions.get(root + end) for end in _VERB_ENDS)), "")

    def _chunk(self, chunk: str) -> tuple[Word, ...]:
        """The words in a quotation, or between two spaces."""
        if chunk.isalpha():
            if chunk not in self._roles:
                stem = self._stem(chunk)
                if stem not in self._known:
                    if chunk[-2:] == "ly" and len(chunk) > 5 and not chunk.endswith(_NO_ADVERBS):
                        return (Word(ADVERB + stem, "adverb", stem=stem),)
                    return (Word(stem, "", "", self._form(chunk), None, stem),)
                term, action = self._terms.get(stem, stem), self._actions.get(stem, "")
                return (Word(term, "", action, self._form(chunk), None, stem, self._seconds.get(stem, _NONE)),)
            texts = [chunk]
        elif chunk[-1] in ".,:" and chunk[:-1].isalpha():
            return self.chunks[chunk[:-1]] + (self.chunks[chunk[-1]] if chunk[-1] != "." else ())
        elif (bare := chunk.strip("*()!")).isalpha() and bare.isascii() and len(bare) <= _LONGEST_WORD:
            return self.chunks[bare]
        elif chunk[0] == "`" == chunk[-1] and 2 < len(chunk) <= _LONGEST_QUOTED + 2 and chunk.count("`") == 2:
            texts = [chunk]
        else:
            texts = _TOKEN.findall(chunk)
        if texts == [chunk]:
            stem, word = self._meaning(chunk)
            return (
                Word(word.term, word.role, word.action, word.form, word.number, stem, self._seconds.get(stem, _NONE)),
            )
        return tuple(chain.from_iterable(map(self.chunks.__getitem__, texts)))

    def words(self, chunks: list[str]) -> list[Word]:
        words: list[Word] = reduce(iadd, map(self.chunks.__getitem__, chunks), [])  # makes no iterator for each chunk
        starts = [at for at, word in enumerate(words[:-1]) if word.seconds and words[at + 1].stem in word.seconds]
        if not starts:
            return words
        plain = words.copy()
        resume = merged = 0
        for at in starts:
            for phrase, meaning in self._phrases[plain[at].stem, plain[at + 1].stem] if at >= resume else ():
                if len(phrase) == 2 or _continues(plain, at, phrase):
                    resume = at + len(phrase)
                    place = slice(at - merged, resume - merged)
                    words[place] = (_inflected(meaning, words[place]) if meaning.action else meaning,)
                    merged += len(phrase) - 1
                    break
        return words


def terms(words: Sequence[Word]) -> tuple[str, ...]:
    if len(words) == 1:
        return (words[0].term,) if words[0].role in _NAMING else ()
    return tuple(sorted({word.term for word in words if word.role in _NAMING})) if words else ()


def _continues(words: list[Word], at: int, phrase: tuple[str, ...]) -> bool:
    end = at + len(phrase)
    # The last word rules out nearly all of the phrases that begin alike.
    return end <= len(words) and words[end - 1].stem == phrase[-1] and tuple([w.stem for w in words[at:end]]) == phrase


def _inflected(verb: Word, parts: list[Word]) -> Word:
    """A verb of several words has the form of the one that is inflected: "making up", "force-pushing"."""
    form = parts[0].form or next((part.form for part in parts if part.form in VERBAL), "")
    return replace(verb, form=form) if form and not parts[0].role else verb


def words_of(text: str) -> tuple[str, list[Word]]:
    """The text's language and its words. A phrase of the word lists, or a quotation, is one word."""
    folded = text.lower() if text.isascii() else _QUOTED_PRONOUN.sub(r"\1", fold(text))
    if "mm-" in folded or "мм-" in folded:
        folded = _DATE.sub(r"\1/\2/", folded)
    if "`" in folded or '"' in folded or not folded.isascii():
        parts = _QUOTATION.split(folded)
        chunks = parts[0].split()
        for at in range(1, len(parts), 2):
            chunks += [parts[at], *parts[at + 1].split()]
    else:
        chunks = folded.split()
    language = (
        "pl" if not POLISH_WORDS.isdisjoint(chunks) or ("j " in folded and _POLISH_ORDER.search(folded)) else "en"
    )
    if not folded.isascii():
        language = "ru" if _CYRILLIC.search(folded) else "pl" if _POLISH_LETTER.search(folded) else language
    return language, vocabulary(language).words(chunks)


def entries_of(language: str, section: str) -> Iterator[tuple[str, str]]:
    """Each key of a section of the word lists, with each of its entries."""
    return (
        (key, entry) for name in ("common", language) for own, key, entry in _entries(table(name)) if own == section
    )


@cache
def vocabulary(language: str) -> Vocabulary:
    return Vocabulary(language)


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("words", f"{name}.toml").read_text("utf-8"))


def listed(written: str) -> list[str]:
    return [" ".join(entry.split()) for entry in fold(written).split(",") if entry.strip()]


def _entries(sections: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    for section in ("role", "number", "verb", "term"):
        for key, written in sections.get(section, {}).items():
            for entry in listed(written):
                yield section, key, entry
