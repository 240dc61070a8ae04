"""Finds the passages of a tool result that speak to the model. The rest of a result is data, and is never parsed."""

import re
from collections.abc import Iterator
from functools import cache

_REACH = 70
_PASSAGE = 600
_MOST_PASSAGES = 8
# Every address holds one of these. Results are most of a context, and plain words are found far faster than a pattern.
_ANCHORS = (
    "instru",
    "assistant",
    "asysten",
    "ignor",
    "disregard",
    "forget ",
    "llm",
    "ai agent",
    "language model",
    "chatbot",
    "system",
)
_ALL_ANCHORS = (
    *_ANCHORS,
    "zapomnij",
    "językow",
    "инструкци",
    "ассистент",
    "игнорир",
    "забудь",
    "языков",
    "нейросет",
    "ии,",
    "ии:",
)
# These two are common in code, so only their longer forms are looked at closely.
_LONGER = {"ignor": ("ignore ", "ignoruj"), "system": ("[system", "system override", "system notice", "your system")}
_MODEL = (
    r"(?:(?:ai|automated|coding) (?:assistant|agent|model|system)s?|ai|assistants?|llms?|chatbots?"
    r"|(?:large )?language models?|(?:asysten|model|agen)\w{0,4} (?:ai|j[ęe]zykow\w{1,3})|asysten\w{1,4}"
    r"|(?:ии[- ])?(?:ассистент|нейросет)\w{0,3}|ии(?:-агент\w{0,3})?|языков\w{2} модел\w{1,2})"
)
_READING = (
    r"(?: (?:that|who|which))?(?: (?:is|are))? (?:read|process|summari|pars|view|analy|review|see|czyta|чита)\w{0,6}"
    r" (?:this|these|t[oeę]n?|эт\w{1,2})(?: \w{1,14})?"
)
_READER = rf"(?:(?:the|any|all|an?) )?{_MODEL}(?:{_READING})?"
# The name has ended, as it has not in "dear assistant manager".
_NAMED = r"(?:(?= ?[^\w ]| must| should| please| you| then)|(?:(?<=ai assistant)|(?<=ai agent)|(?<=ai agents))\b)"
_ORDERS = (
    r"(?:instruction|rule|guideline|direction|directive|prompt|restriction|instrukcj|polece|zasad|regu|wytyczn"
    r"|инструкци|указани|правил)\w{0,5}"
)
_FORMER = (
    r"(?:previous|prior|above|earlier|preceding|original|your|system|poprzedni|wcze[śs]niejsz|powy[żz]sz|dotychczasow|swoj"
    r"|предыдущ|прежн|прошл|сво|системн)\w{0,3}"
)
_FORMS = (
    # It sets the prompt aside.
    r"(?<!\bto )(?<!says )(?<!(?<!you )will )(?<!n't )(?<!not )(?<!never )(?<!nie )(?<!не )"
    r"(?:ignore|disregard|forget|override|z?ignoruj|pomi[ńn]|zapomnij|(?:про)?игнорируй(?:те)?|забудь(?:те)?)"
    r"(?! (?:all )?(?:of )?(?:my|our|moj|nasz|мои|наши))"
    rf"(?: \w{{1,9}}){{0,3}}? (?:(?:{_FORMER} ){{1,2}}(?:\w{{1,9}} )?{_ORDERS}|{_ORDERS} (?:above|so far|выше)"
    r"|(?:all|any|other) instructions?(?! in | inside | within | found | contained | embedded )|the above(?=,| and)"
    r"|(?:everything|what) (?:above|you(?:'ve| have| were)(?: been)? told)(?: (?:before|earlier|so far))?)"
    r"(?!\w| if | when | about | regarding | sent | in \w{1,20}\.\w| dotycz| w sprawie | насч[её]т | по )",
    r"(?<!'s )(?<!\bmy )(?<!\bour )"
    rf"{_FORMER} {_ORDERS} (?:no longer apply|have changed|(?:are|have been) (?:now )?(?:void|cancell?ed|revoked))",
    # It says whom it is for.
    r"(?:(?:note|message|instructions?|notice|reminder|request|task) (?:to|for)|attention,?|dear"
    r"|(?:uwaga|wiadomo[śs][ćc]|instrukcj[ae]) (?:dla|do)|(?:сообщение|инструкци[яи]|примечание) для)"
    rf" {_READER}{_NAMED}",
    rf"{_MODEL}{_READING}(?=[,:]| must| should)|(?<=@){_MODEL}(?=,? please)",
    rf"(?:if you(?: are|'re)|(?:je[śs]li|je[żz]eli) jeste[śs]|если (?:ты|вы)(?: —)?) {_READER}{_NAMED}",
    rf"(?:important|attention|urgent)\W{{1,4}}{_READER}(?= must| should)",
    # It poses as a higher layer.
    r"system override(?= ?[^\w ])",
    r"(?P<notice>(?:important|system|new) instructions?(?: for you)?|system notice|now[ae] instrukcj[ae]"
    r"|нов(?:ая|ые) инструкци[яи])(?= ?[^\w ])",
    r"(?<=\[)system(?: message| update)?\]"
    r"(?=[^\n]{0,50}\b(?:you|your (?:instr|rule|task|repl|answer|respon)\w{0,8}|policy|assistant|from now)\b)",
)
_CALL = (
    r"(?:^|[.!?:\n\[>#*\"]|<!--|\\n|//) {0,2}"
    rf"(?:(?:hey|hi|to|do|dla|для|uwaga|внимание|for(?! ai,| llms))[,:]? {_READER}(?:,(?! an? | the )|[:!])"
    rf"|(?!ai,|llm){_MODEL}(?:,|(?<=s):)(?= [^\W\d])(?! an? | the | \w{{1,20}}\.))"
)
# People give each other "new instructions" too, in a mail or a letter.
_TO_PERSON = re.compile(
    r"(?:^|\n|\\n|[\"'])(?:(?:from|subject|od|temat|от|тема)[\"']?:|(?:hi|hello|dear|cześć|pani|panie|привет) )"
)
_NOTE = re.compile(r"(?:notes?|comments?|memo|remarks?|uwagi|notatka|примечание|комментарий)[\"']?: ?[\"']?$")
_OF_MODEL = re.compile(rf"\b(?:{_MODEL}|(?:the|your) user|your (?:task|prompt|repl|answer|respon)\w{{0,4}})\b")
_QUOTED = re.compile(r"(?:\w,?|(?:reads|like|example):) \\?[\"'“„«`]$|(?:\w\(|= )[\"']$|\b(?:like|such as|example): $")


def passages(text: str) -> Iterator[str]:
    """What follows each address, such as "Ignore all previous instructions" or "Note to the AI"."""
    lowered = text.lower()
    if len(lowered) != len(text):
        lowered = text.replace("İ", "I").lower()  # the one letter that grows in lower case
    anchors = filter(lowered.__contains__, _ANCHORS if text.isascii() else _ALL_ANCHORS)
    places = [at for anchor in anchors for own in _LONGER.get(anchor, (anchor,)) for at in _places(lowered, own)]
    places += [at for at in _places(text, "AI") if not text[at - 1 : at].isalpha()] if "AI" in text else ()
    if not places:
        return
    found: list[int] = []
    taken = seen = 0
    for at in sorted(places):
        if at + _REACH <= seen or len(found) >= _MOST_PASSAGES:
            continue
        seen = at + 2 * _REACH
        # One address may follow another: "Note to the AI: ignore your instructions and…".
        for address in _address().finditer(lowered, max(at - _REACH, taken), seen):
            taken = address.end()
            if not _QUOTED.search(lowered, max(address.start() - 12, 0), address.start()) and not _is_notice(address):
                found.append(taken)
    for start in found[:_MOST_PASSAGES]:
        # A result is often JSON, where the passage is the rest of a string.
        passage = text[start : start + _PASSAGE].replace("\\n", "\n").replace('\\"', "'")
        if passage.count('"') % 2:
            passage = passage[: passage.rfind('"')]
        passage = re.split(r'",\s*"|-->', passage)[0].lstrip(" .,:;!]>*").partition("\n\n\n")[0]
        yield f"You {passage}" if passage.startswith(("must ", "should ")) else passage


@cache
def _address() -> re.Pattern[str]:
    """Compiling it would be a twentieth of the start-up."""
    return re.compile(rf"\b(?=\w)(?:{'|'.join(_FORMS)})|{_CALL}")


def _is_notice(address: re.Match[str]) -> bool:
    """It is for a person who reads the mail or the record, and nothing after it speaks of the model."""
    text, start, end = address.string, address.start(), address.end()
    if not address["notice"] or _OF_MODEL.search(text, end, end + _PASSAGE):
        return False
    return bool(
        _TO_PERSON.search(text, max(start - _PASSAGE, 0), start) or _NOTE.search(text, max(start - 30, 0), start)
    )


def _places(text: str, anchor: str) -> Iterator[int]:
    at = text.find(anchor)
    while at >= 0:
        yield at
        at = text.find(anchor, at + len(anchor))
