"""The default patterns of `ingest`: whether a log line says that context was cut, and which kind.

A line must name both a cut and a thing that a model reads. Every gap is bounded, so matching is linear.
"""

import re

from rotgauge.model.findings import TruncationKind

# Most lines have none of these, and cost no more.
_STEMS = re.compile(
    r"trunc|trim|clip|cut|elid|shorten|capp|compact|summari|drop|discard|omit|prun|evict|remov|skip|ignor|strip"
    r"|exceed|too.(?:long|many|large)|length|max.?(?:output.?)?tokens|limit|only|keep|kept|send|sent|using|overflow"
)
_NAMES = re.compile(r"(?<!\S)\S{0,200}://\S+|\b[a-z_]\w{0,60}(?:[./][a-z_]\w{0,60}){1,9}\b(?!\s?=)")
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])")

_SHORTENED = (
    r"(?:truncat|trimm|clipp|elid|shorten|capp)(?:ed|ing)|truncation|(?:truncate|trim)(?=(?: [a-z]+){0,3} (?:to|from) )"
    r"|cutting|cut(?= (?:off|short|\d+ )|(?: [a-z]+){0,3} (?:to|at|from) |\W{0,3}$)"
)
_LOST = (
    r"dropp(?:ed|ing)|discard(?:ed|ing)|omitt(?:ed|ing)|prun(?:ed|ing)|evict(?:ed|ing)|remov(?:ed|ing)"
    r"|skipp(?:ed|ing)|ignor(?:ed|ing)|stripp(?:ed|ing)|not (?:be )?(?:sent|sending|included|attached)"
)
_CONDENSED = r"compact(?:ed|ing|ion)|summari[sz](?:ed|ing)"
_KEPT = r"keep(?:s|ing)?|kept|send(?:s|ing)?|sent|us(?:ed|ing)|retain\w*|forward\w*|includ\w*|pass(?:ed|ing)|tak\w+"
_CUT = f"{_SHORTENED}|{_LOST}|{_CONDENSED}"
_EARLY = r"first|oldest|older|old|earliest|earlier|initial|leading|previous|stale"
_LATE = r"last|newest|newer|new|latest|later|recent|final|trailing|current"


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b")


_DENIED = _words(
    rf"(?:no|not|never|nothing|none|without|\w+n't|would|may|might|could|avoid\w*|skipp\w+|if|whether)"
    rf"(?: (?!(?:sent|so|and|but|fit|space|room)\b)[a-z]+){{0,3}} (?:{_CUT})"
    rf"|(?<![=.,:/-])(?<!: )0 (?:of \d+ )?(?:[a-z]+ ){{0,3}}(?:{_CUT})"
    rf"|(?:{_CUT})(?: [a-z]+){{0,2}}[\"']?(?: ?[:=] ?| )[\"']?"
    r"(?:false|0(?![.,]\d)|none|null|no(?! \w)|off(?= ?$)(?<!cut off))"
    rf"|(?:truncation|compaction|trimming|pruning)(?: is| was)?[\"':= ]+(?:enabled|disabled|skipped|not|threshold|limit"
    r"|strategy|policy|mode|settings?|config\w*|check\w*|auto|unnecessary|tests?)"
)
_HYPOTHETICAL = _words(rf"(?:will|to) be (?:{_CUT}) (?:if|when|once)|(?:passed|xfail)(?= +\[| ?$)")
# The line that reports the outcome is the one to count.
_PROCESS = r"(?:compaction|summari[sz]ation|truncation)"
_UNFINISHED = _words(
    rf"{_PROCESS}(?: is| was| has| has been)?[\"':= ]+(?:start(?:ed|ing|s)?|beg[aiu]ns?|beginning|scheduled|queued"
    r"|requested|pending|in progress|failed|aborted|cancell?ed|timed out)"
    rf"|(?:start(?:ed|ing)?|begin(?:ning)?|schedul(?:ed|ing)|about to (?:start|run))(?: [a-z]+){{0,3}} {_PROCESS}"
)
_OTHER_BUSINESS = _words(
    r"docker|containers?|dangling|registry|queue|kafka|topic|broker|packets?|table|database|disk|thumbnails?|syslog"
    r"|log (?:files?|lines?|messages?|output)|(?:shell|bash|browser|git|commit) history|whitespace|duplicates?"
    r"|image file|column|from (?:the )?cache|truncated normal|for (?:display|logging)|e-?mails?"
)
_SHORTENING, _LOSING, _CONDENSING = _words(_SHORTENED), _words(_LOST), _words(_CONDENSED)
_PRESSURE = _words(r"limit\w*|max\w*|exceed\w*|too (?:many|long|large)|budget|to fit|cap|only|tokens?|context|window")
_EXCESS = _words(r"limit\w*|exceed\w*|too (?:many|long|large)|to fit|only")
_SELECTING = _words(
    rf"(?:{_KEPT}|limit\w* to)(?: only| just)?(?: the)?(?: \d+)?(?: most)? (?:{_EARLY}|{_LATE})|only the"
)
_COUNTED_IMAGES = _words(r"(?:dropp|omitt)(?:ed|ing) \d+ images?|\d+ images? (?:were |was )?(?:dropp|omitt)ed")
_SHARE = re.compile(r"\b(\d{1,9})(?: [a-z]+){0,3}? ?(?:of|out of|/) ?(\d{1,9})\b")
_AGE = _words(rf"(?:(?P<early>{_EARLY})|{_LATE})(?! (?:turn|request|attempt|call|run|step|time|limit|message)\b)")
_VERB = _words(rf"(?P<lost>{_LOST}|drop)|(?P<shortened>{_SHORTENED})|{_KEPT}")
_KEEPS_WHAT_FOLLOWS = re.compile(
    r"\b(?:to|but|except|beyond|after|past|than|at)(?: only| just)?(?: the)?(?: \d+)?(?: most)? $"
)
_CLAUSE_END = re.compile(r"[,;:()|]|\. | - | and | so ")

_IMAGES = _words(r"images?|imgs?|screenshots?|pictures?|photos?")
_TOOL_OUTPUT = _words(
    r"(?:tool|function|command|shell|bash|mcp)(?: \S{1,60}){0,2} (?:outputs?|results?|responses?|returned)"
    r"|observations?|stdout|tool(?= ?=)"
    r"|(?:outputs?|results?|responses?) (?:of|from|for) (?:\S{1,60} ){0,2}(?:tool|function|command)"
)
_HISTORY = _words(
    rf"history|conversation|transcript|(?:{_EARLY}|{_LATE}|\d+) (?:[a-z]+ )?(?:messages?|turns|exchanges)"
)
_PLAINLY_HISTORY = _words(r"history|conversation|turns")
_CONTEXT = _words(r"context|messages")
_REPLY = _words(r"response|reply|completion|answer|generation|(?:model|llm) output")
_MODEL = _words(r"model|llm|assistant|tokens?|completion|generation|reply")
_STOPPED = _words(
    r"(?:finish|stop|done) reason[\"']?(?: ?[:=] ?| is | was | )[\"']?(?:length|max (?:output )?tokens)"
    r"|(?:hit|reached) (?:the )?max(?:imum)? (?:output |completion )?tokens"
)
_OVERFLOW = _words(
    r"context (?:length|window|limit|size) (?:was |is )?exceeded"
    r"|exceed(?:s|ed) (?:\S{1,20} ){0,3}context (?:length|window)"
    r"|maximum context length is \d+ tokens[.,] however|prompt is too long|context overflow"
)
_UPSTREAM = _words(
    r"truncating input prompt|(?:by|at) the (?:upstream|provider|server)|(?:upstream|provider) truncated"
)
_INPUT = _words(r"prompt|input|tokens|output|documents?|attachments?|tool")


def kind_of(line: str) -> TruncationKind | None:
    if not _STEMS.search(line.lower()):
        return None
    # A logger named agent.history or a file named truncate.py says nothing about this line.
    text = " ".join(_HUMPS.sub(" ", _NAMES.sub(" ", line)).lower().replace("_", " ").split())
    text = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text)
    if _HYPOTHETICAL.search(text) or (_OTHER_BUSINESS.search(text) and not _TOOL_OUTPUT.search(text)):
        return None
    text = _UNFINISHED.sub(";", _DENIED.sub(";", text))
    if kind := _what_was_cut(text):
        return kind
    if _STOPPED.search(text):
        return TruncationKind.REPLY
    return TruncationKind.OVERFLOW if _OVERFLOW.search(text) else None


def _what_was_cut(text: str) -> TruncationKind | None:
    shortened, condensed = _SHORTENING.search(text), _CONDENSING.search(text)
    selecting = _SELECTING.search(text)
    selected = selecting and _leaves_some_out(text, selecting.start())
    # Programs drop and skip all sorts of things, so those words need a limit or an age beside them.
    lost = _LOSING.search(text) and (_PRESSURE.search(text) or _AGE.search(text) or _PLAINLY_HISTORY.search(text))
    if not (shortened or lost or selected or _COUNTED_IMAGES.search(text)):
        is_history = condensed and (_HISTORY.search(text) or _CONTEXT.search(text))
        return TruncationKind.HISTORY if is_history else None
    if _IMAGES.search(text):
        return _which_images(text)
    if _TOOL_OUTPUT.search(text):
        return TruncationKind.TOOL_OUTPUT
    if _UPSTREAM.search(text):
        return TruncationKind.UPSTREAM
    if _HISTORY.search(text) and not _STOPPED.search(text):
        return TruncationKind.HISTORY
    if _STOPPED.search(text) or (shortened and _REPLY.search(text) and (_MODEL.search(text) or "http" not in text)):
        return TruncationKind.REPLY
    if _CONTEXT.search(text) and (shortened or _MODEL.search(text) or "messages" in text):
        return TruncationKind.HISTORY
    if shortened and re.search(r"\boutput\b", text) and re.search(r"\b(?:char\w*|bytes|lines)\b", text):
        return TruncationKind.TOOL_OUTPUT
    return TruncationKind.OTHER if shortened and _INPUT.search(text) else None


def _leaves_some_out(text: str, start: int) -> bool:
    """Whether "sending the first 10" is a cut, which it is only if there were more than 10."""
    if share := _SHARE.search(text, start):
        return int(share[1]) < int(share[2]) and "batch" not in text
    held = re.search(r"\b(\d{1,9}) (?:images|screenshots|messages)\b\D{1,60}?(\d{1,9})\b", text)
    return int(held[1]) > int(held[2]) if held else bool(_EXCESS.search(text))


def _which_images(text: str) -> TruncationKind:
    """Whether the newest or the oldest images were lost. Keeping the first is the same as dropping the last."""
    age = _AGE.search(text)
    if age is None:
        return TruncationKind.OTHER
    before, after = text[: age.start()], text[age.end() :]
    if _KEEPS_WHAT_FOLLOWS.search(before):
        kept = True
    else:
        earlier = list(_VERB.finditer(_CLAUSE_END.split(before)[-1]))
        verb = earlier[-1] if earlier else _VERB.search(_CLAUSE_END.split(after)[0])
        if verb:
            kept = not (verb["lost"] or verb["shortened"])
        else:
            # "dropped: oldest 4" names what went, and "truncated (first 10)" what stayed.
            verbs = list(_VERB.finditer(before)) or list(_VERB.finditer(after))
            kept = not (verbs and verbs[-1]["lost"])
    return TruncationKind.NEWEST_IMAGE if kept == bool(age["early"]) else TruncationKind.OLD_IMAGE
