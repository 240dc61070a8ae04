"""Compares a request's messages with the previous request and its reply: what never came, moved or came twice.

A request that never changes is reported when it comes a fourth time. So an agent is warned of the first time that it
samples a later request four times, or asks unrelated questions from one point.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from rotgauge.catalogue.clients import user_speaks
from rotgauge.conversations.assembly.request import Request
from rotgauge.conversations.difference import Difference, common_start, difference
from rotgauge.conversations.documents import documents_in, question_in
from rotgauge.conversations.identity import KEY_BYTES, from_model, split
from rotgauge.conversations.phrases import word_hashes
from rotgauge.model.assembly import Fault, Mistake

_REGENERATIONS = 2
"""A user may ask this often for another answer to one request."""
_EDIT_SIMILARITY = 0.4
_EDIT_MARGIN = 0.2


def faults(request: Request) -> Iterator[Fault]:
    previous, history = request.turn.previous, request.history
    if not history.keyed:
        return
    yield from _resent(request)
    if previous is None:
        return
    known = len(previous.keys) + len(previous.reply_keys)
    grew = history.keys.startswith(previous.keys + previous.reply_keys)
    if grew and previous.reply_keys and not any(from_model(one.key) for one in history.keyed[known // KEY_BYTES :]):
        return  # the usual turn, which costs no pass over the history
    reply, now = split(previous.reply_keys), split(history.keys)
    change = difference(request.sent + reply, now)
    if fault := _doubled(request, reply, now, change):
        yield fault
    elif not grew and not request.was_summarised and previous.answered is not False:
        yield from filter(None, [_reordered(request, reply, now, change) or _missing(request, reply, now, change)])


def branches(request: Request) -> int:
    """`Assembly.branches`, with what this request shows. A window that has frozen never gains a later reply."""
    before, found, keyed = request.before, request.link.found, request.history.keyed
    points = [(kept, turns) for mistake, kept, turns in before.streaks if mistake is Mistake.FROZEN_HISTORY]
    if before.repeats and not request.repeats:
        points.append((len(request.sent), before.repeats))
    passed = (turns + 1 for kept, turns in points if any(from_model(one.key) for one in keyed[kept:]))
    return max(found.last.assembly.branches if found else 0, request.link.samples, *passed)


def _resent(request: Request) -> Iterator[Fault]:
    """The faults that need no comparison of the whole history."""
    history, previous, found = request.history, request.turn.previous, request.link.found
    keyed, last = history.keyed, request.entry_at(len(history) - 1)
    if request.repeats and previous and found and history.has_replies and not request.is_from_known_client:
        ends_on_reply = bool(previous.reply_keys) and history.keys == previous.keys + previous.reply_keys
        # A right window over "Go on." and "OK" also sends the same request again and again.
        may_slide = bool(found.last.reply_keys) and keyed[-1].key + found.last.reply_keys in history.keys
        allowed = max(_REGENERATIONS, branches(request))
        if ends_on_reply or (request.repeats >= allowed and not may_slide):
            harmful = ends_on_reply or request.repeats > allowed
            yield Fault(Mistake.FROZEN_REQUEST, last, len(keyed), harmful=harmful)
    if len(keyed) > 1 and keyed[-1] == keyed[-2] and keyed[-1].weight and request.is_new_request:
        yield Fault(Mistake.QUESTION_TWICE, last, 2, needs=2)
    if 0 < request.before.prompt_copies < request.prompt_copies:
        yield Fault(Mistake.PROMPT_TWICE, request.instructions[-1][0], request.prompt_copies, needs=2)


def _doubled(request: Request, reply: list[bytes], now: list[bytes], change: Difference) -> Fault | None:
    """Only the model's messages count, since a user may well say the same thing again."""
    expected = request.sent + reply
    # After a new message, the same reply may really have been given again, on a turn that was not seen here.
    known = set(expected)
    copies = [at for at in change.doubled if from_model(now[at]) and (not at or now[at - 1] in known)]
    # A placeholder may have taken the place of an old reply, or of the latest one.
    replaced = sum(from_model(expected[at]) for at in change.left) + (not reply)
    if len(copies) <= replaced:
        return None
    # An agent may add the same "Understood." of its own on every turn.
    distinct = {now[at] for at in copies}
    if len(distinct) > 1 or distinct.intersection(reply) or request.history.keyed[copies[0]].weight > 1:
        return Fault(Mistake.HISTORY_TWICE, request.entry_at(copies[0]), len(change.doubled))
    return None


def _reordered(request: Request, reply: list[bytes], now: list[bytes], change: Difference) -> Fault | None:
    if change.misplaced is None:
        return None
    # Agents move notes about, and parallel results have no order. So only replies and lone inputs are compared.
    runs = [(is_reply, list(keys)) for is_reply, keys in groupby(request.sent + reply, from_model)]
    had, has = Counter(request.sent + reply), Counter(now)
    pinned = None if change.came[:1] == (0,) else now[-1]  # the last message, unless the newest one comes first
    fixed = [keys[-1] for is_reply, keys in runs if is_reply or (len(keys) == 1 and keys[0] != pinned)]
    before = [key for key in fixed if had[key] == has[key] == 1]
    after = list(filter(set(before).__contains__, now))
    misplaced = difference(before, after).misplaced
    if misplaced is None:
        return None
    mistake = Mistake.REVERSED if after[0] == before[-1] or after[:2] == before[-2:] else Mistake.SHUFFLED
    return Fault(mistake, request.entry_at(now.index(after[misplaced])))


def _missing(request: Request, reply: list[bytes], now: list[bytes], change: Difference) -> Fault | None:
    """The previous question and its reply should stand together, before something new. If not, this says why."""
    sent, last = request.sent, request.entry_at(len(now) - 1)
    inputs_came = [at for at in change.came if not from_model(now[at])]
    if reply and now[-len(reply) :] == reply and inputs_came:
        return Fault(Mistake.ENDS_ON_REPLY, request.entry_at(inputs_came[-1]))
    if not sent or not request.history.has_replies:
        return _unanswered(request, reply, now)
    if len(sent) > 1 and sent[-1] == now[-1] and not from_model(sent[-2]):
        sent, now = sent[:-1], now[:-1]  # a note that closes every request
    if _holds(now, sent[-1:] + reply):
        return _filled_in(request, sent, change) if reply else None
    if reply and reply[-1] in now and reply[-1] not in sent:
        return None  # only the question was rewritten
    if sent[-1] in now and sent[-1] not in sent[:-1]:
        after = now[now.index(sent[-1]) + 1 :]
        is_unanswered = reply and after and not any(map(from_model, after))
        return Fault(Mistake.REPLY_MISSING, last, needs=2) if is_unanswered else None
    # Both are gone.
    kept = common_start(sent + reply, now) - (now == sent)  # the same words may bring another image
    if any(map(from_model, now[kept:])):
        return Fault(Mistake.HISTORY_LAGS, last, needs=2) if _holds_turn_before(request, now) else None
    is_frozen = kept < len(sent) and not _is_deliberate(request, kept)
    needs = max(2, branches(request))
    return Fault(Mistake.FROZEN_HISTORY, last, kept, subject=kept, needs=needs) if is_frozen else None


def _filled_in(request: Request, sent: list[bytes], change: Difference) -> Fault | None:
    """An exchange that turns up only now, right before the previous one, was missing from the previous request."""
    positions = request.history.positions
    at = positions[sent[-1]]
    is_exchange = at > 1 and [from_model(one.key) for one in request.history.keyed[at - 2 : at]] == [False, True]
    if is_exchange and {at - 2, at - 1} <= set(change.came) and all(key in positions for key in sent[-2:-1]):
        return Fault(Mistake.HISTORY_LAGS, request.entry_at(at - 1))
    return None


def _holds(now: list[bytes], exchange: list[bytes]) -> bool:
    """These keys stand in a row, and something follows them."""
    return any(now[at : at + len(exchange)] == exchange for at in range(len(now) - len(exchange)))


def _holds_turn_before(request: Request, now: list[bytes]) -> bool:
    """The exchange before the previous turn's is here, although the previous request still lacked its reply."""
    found = request.link.found
    earlier = found.before if found and found.last is request.turn.previous else None
    if earlier is None or not earlier.reply_keys or earlier.reply_keys[-KEY_BYTES:] in request.sent:
        return False
    return _holds(now, split(earlier.keys[-KEY_BYTES:] + earlier.reply_keys))


def _unanswered(request: Request, reply: list[bytes], now: list[bytes]) -> Fault | None:
    """A chat that holds the user's messages only. An agent that lists its observations that way is left alone."""
    is_chat = request.is_new_request and not request.history.images and not request.turn.context.toolbox.tools
    if reply and is_chat and len(now) > 1 and now[-2:-1] == request.sent[-1:]:
        return Fault(Mistake.REPLY_MISSING, request.question_at, needs=2)
    return None


def _is_deliberate(request: Request, kept: int) -> bool:
    """A side request, one of many questions about one document, or an edit of the last question."""
    start = request.history.opening(kept)
    asked = [message for message in start if user_speaks(message)]
    if request.is_from_known_client or not asked or (len(asked) == 1 and asked[0].fact(documents_in)):
        return True
    is_established = any(one[:2] == (Mistake.FROZEN_HISTORY, kept) and one[2] > 1 for one in request.before.streaks)
    if is_established or not request.is_new_request:
        return False
    if request.history.asks_about_itself:
        return True
    # Questions from one template are all alike, so an edit must be closer to the last question than to an older one.
    to_last = _similarity(request.words, request.before.question)
    to_older = _similarity(request.words, word_hashes(question_in(asked[-1])))
    return to_last >= _EDIT_SIMILARITY and to_last > to_older + _EDIT_MARGIN


def _similarity(first: tuple[int, ...], second: tuple[int, ...]) -> float:
    return len(set(first) & set(second)) / max(len({*first, *second}), 1)
