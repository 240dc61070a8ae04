"""Follows which language the user writes in, and which the agent replies in.

The detector's model takes 20 MB and some tenths of a second to load. Plain English is recognised without it, so an
agent that works in English seldom loads it.
"""

import re
from itertools import islice

from msgspec import structs

from rotgauge.catalogue import clients
from rotgauge.checks.detectors.calls import calls_in
from rotgauge.checks.detectors.questions import is_summary, user_requests
from rotgauge.checks.detectors.steps import steps_in
from rotgauge.checks.detectors.words import WORDS, pattern
from rotgauge.model.activity import Activity
from rotgauge.model.context import Message, Role
from rotgauge.model.rules import Language, Origin
from rotgauge.model.turn import Turn
from rotgauge.rules import detector
from rotgauge.text import unicode
from rotgauge.text.caching import short_cache
from rotgauge.text.words import words_in

_SAMPLE = 3000
_LOOKED_BACK = 20
_SHORTEST_REQUEST = 20
_SHORTEST_REPLY = 60
"""Bytes of prose. In UTF-8 a Chinese character takes three, and says about as much as three letters."""
_MOSTLY = 80
_MARGIN = 12
"""Languages whose log-likelihood is this near the best one's are candidates too."""
_MOST_CANDIDATES = 5
_ENGLISH = frozenset(WORDS["english"])
_ONLY_ENGLISH = ("en",)
_ENGLISH_SHARE = 0.05
_FOREIGN_LETTERS = 0.02
_NOT_PROSE = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|\"[^\"\n]*\"|[“„«「][^“”„«»」]{1,600}[”“»」]|^(?:>|\||    |\t)[^\n]*|<[^<>\n]{1,80}>"
    r"|[\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]"  # symbols and emoji
    r"|(?<!\S)(?![A-Z]?[a-z]*+[.,]? )"  # most words are plain, and need not try the rest
    r"[!-~]*?(?:[\d_/\\=@{}\[\]]|\w[.(]\w|[a-z][A-Z])[!-~]*",  # numbers, paths, addresses and identifiers
    re.DOTALL | re.MULTILINE,
)
_ABOUT_LANGUAGE, _LANGUAGE_NAME = pattern("about_language"), pattern("language_names")


def with_user_language(activity: Activity, turn: Turn, start: int) -> Activity:
    """The activity with the language of the user's latest clear words in `entries[start:]`."""
    entries, summary = turn.entries, turn.compaction and turn.compaction.entry
    user, reply = activity.user_languages, activity.reply_language
    for step in steps_in(entries, max(start, len(entries) - _LOOKED_BACK)):
        if user and not start and entries[step.entry].message.role is Role.ASSISTANT:
            reply = reply_language(entries[step.entry].message, user) or reply
        if step.user_entry is None or step.user_entry == summary:
            continue
        message = entries[step.user_entry].message
        # While all is in English, terse words are not worth loading the model for. A switch shows in the reply.
        if user != _ONLY_ENGLISH or reply not in (None, "en") or _foreign_letters(message.text[:_SAMPLE]) > 1:
            found = message.fact(_user_languages)
            user = user if not found or (len(user) == 1 and user[0] in found) else found
    return structs.replace(activity, user_languages=user, reply_language=reply)


def with_reply_language(activity: Activity, turn: Turn) -> Activity:
    """The activity with the reply's language, and with `left_language` set if nothing explains that language."""
    user, before = activity.user_languages, activity.reply_language
    messages = turn.reply.messages if turn.reply and user else ()
    now = next(filter(None, (reply_language(message, user) for message in messages)), None)
    if now is None or clients.asks_for_summary(turn.context.messages):
        return activity
    if any(now == code or detector.are_kin(now, code) for code in user):
        return structs.replace(activity, user_languages=(now,), reply_language=now, left_language=False)
    if now == before:
        left = activity.left_language and not _was_asked_for(turn, user[0], now, followed_user=True)
    else:
        # An agent whose very first reply is in another language may be meant to use it.
        has_changed = before is not None or turn.number > 1
        left = has_changed and not _was_asked_for(turn, user[0], now, followed_user=before in user)
    return structs.replace(activity, reply_language=now, left_language=left)


def reply_language(message: Message, expected: tuple[str, ...]) -> str | None:
    """None for a reply that is data, a tool call in XML, or too short to tell."""
    text = message.text[:_SAMPLE].lstrip()
    if len(text) < _SHORTEST_REPLY // 3 or text.startswith(("{", "[")):
        return None
    if any(call.id is None and call.tool for call in message.fact(calls_in)):
        return None
    prose = _prose(text)
    if len(unicode.encode(prose)) < _SHORTEST_REPLY:
        return None
    # The quick test only confirms what is expected. A change is always the detector's verdict.
    return "en" if "en" in expected and _looks_english(prose) else _language(prose)


@short_cache(16, _SAMPLE)  # the check asks again, to quote the reply
def _language(prose: str) -> str | None:
    return next((code for code, share in detector.shares(prose).items() if share >= _MOSTLY), None)


def _user_languages(message: Message) -> tuple[str, ...]:
    """The languages that the user's own words may be in. Empty if that is unclear."""
    if message.fact(is_summary):
        return ()
    words = clients.own_words(message)
    # A long message is mostly pasted material, so it counts only if both its ends agree.
    ends = [words] if len(words) <= _SAMPLE else [words[: _SAMPLE // 10], words[-_SAMPLE // 10 :]]
    found = [_candidates(_prose(text)) for text in ends]
    return tuple(code for code in found[0] if code in found[-1])


def _candidates(prose: str) -> tuple[str, ...]:
    if len(unicode.encode(prose)) < _SHORTEST_REQUEST:
        return ()
    if _looks_english(prose):
        return _ONLY_ENGLISH
    scores = detector.scores(prose)
    least = max(scores.values()) - _MARGIN
    found = tuple(code for code, score in scores.items() if score > least)
    return found if len(found) <= _MOST_CANDIDATES else ()


def _looks_english(prose: str) -> bool:
    if _foreign_letters(prose) > _FOREIGN_LETTERS * len(prose):
        return False
    words = words_in(prose)
    return sum(map(_ENGLISH.__contains__, words)) > _ENGLISH_SHARE * len(words)


def _foreign_letters(text: str) -> int:
    return 0 if text.isascii() else sum(letter.isalpha() for letter in text if letter > "\x7f")


def _prose(text: str) -> str:
    return " ".join(_NOT_PROSE.sub(" ", text).split())


def _was_asked_for(turn: Turn, user: str, reply: str, *, followed_user: bool) -> bool:
    """A rule, a request or the user's own switch explains a reply in this language."""
    if any(isinstance(rule.constraint, Language) for rule in turn.rulebook.rules):
        return True  # `rule-broken` tests it
    said = [clients.own_words(message)[:_SAMPLE] for message in islice(user_requests(turn), 2)]
    if any(_speaks_of_language(words, reply) for words in said):
        return True
    # The user's latest words may be too few to tell their language, and still be enough to choose between two.
    if said and len(words_in(latest := _prose(said[0]))) > latest.isascii():
        scores = detector.scores(latest)
        if scores.get(reply, 0) > scores.get(user, 0):
            return True
    if followed_user:
        return False
    # The rule may be in a language whose rules are not read.
    instructions = (passage for entry in turn.entries for passage in clients.passages(entry.message))
    return any(_speaks_of_language(p.text, reply) for p in instructions if p.origin is not Origin.CLIENT)


def _speaks_of_language(text: str, code: str) -> bool:
    return bool(_ABOUT_LANGUAGE.search(text) or _LANGUAGE_NAME.search(text)) or detector.name_of(code) in text.title()
