"""The replies left the user's language, and no rule or request asked for that.

Details: it works in the 97 languages that the detector knows, and remembers the user's across a compaction. Only prose
counts: code, quotations, paths and JSON are left out, and so is a reply of under about ten words. It says nothing if a
rule names a language (`rule-broken` tests that), if the user has just named one or asked for a translation, if the user
switched too, or if the agent has used the other language from its first turn. Closely related languages, such as Czech
and Slovak, count as one.

Why it matters: the user may not be able to read the reply. It is also a sign that summaries or tool output in another
language now outweigh the user's own words.
Fix: name the language in the system prompt, and have summaries written in it.
"""

from collections.abc import Iterator

from rotgauge.checks.detectors.languages import reply_language
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.turn import Turn
from rotgauge.rules import detector
from rotgauge.settings import Settings


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    activity, user, now = turn.activity, turn.activity.user_languages, turn.activity.reply_language
    if turn.reply is None or not (activity.left_language and user and now) or now in user:
        return
    quote = next((message.text for message in turn.reply.messages if reply_language(message, user) == now), None)
    if quote is None:
        return
    writes = "writes" if len(user) == 1 else "seems to write"
    message = f"The user {writes} in {_name(user[0])}, and the reply is in {_name(now)}."
    fix = "Name the language in the system prompt, or tell the model there to answer in the user's."
    if activity.summarised_at:
        message += f" A summary replaced the history at turn {activity.summarised_at:,}."
        fix = "Have summaries written in the user's language, and name that language in the system prompt."
    yield Finding(Code.LANGUAGE_CHANGED, Severity.WARNING, message, fix, (Evidence(None, quote[:4000]),), now)


def _name(code: str) -> str:
    name = detector.name_of(code)
    return name if name.istitle() else f'the language with the ISO code "{code}"'
