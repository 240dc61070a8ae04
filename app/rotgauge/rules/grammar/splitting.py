"""Splits a sentence into its label and its orders: "Style: be brief, and never use emoji"."""

from collections.abc import Sequence

from rotgauge.rules.grammar.heads import Head, ends_subject, head_at
from rotgauge.rules.grammar.scope import ELSEWHERE
from rotgauge.rules.grammar.tokens import Tagged, any_has, first_with, is_at, skip

ENDS_MAIN = ("subordinator", "condition", "concession", "material.example")
"""The tags at which a main clause ends."""
_MAY_CUT = frozenset({*ENDS_MAIN, "colon", "conjunction"})
_PAUSES = frozenset({"mark", "consequence"})
_AFTER_TASK = ("verb.reply", "verb.give", "verb.tell", "verb.shape", "verb.cap", "negation.verbal")
_LONGEST_LABEL = 5


def label_length(tokens: Sequence[Tagged]) -> int:
    """How many tokens a label such as "Output format:" takes. "Answer with:" is an order, and no label."""
    colon = first_with(tokens, 0, ("colon",))
    if colon > _LONGEST_LABEL or colon >= len(tokens) - 1:
        return 0
    if colon < 2 or tokens[colon - 1].has("noun.setting") or not head_at(tokens[: colon + 1], 0):
        return colon + 1
    # "Test plan: run it" opens with a noun, though "test" can be a verb.
    is_name = all(not own.is_known or own.has("compound") for own in tokens[1:colon])
    return colon + 1 if is_name and (head_at(tokens, colon + 1) or ends_subject(tokens, colon + 1)) else 0


def order_starts(tokens: Sequence[Tagged]) -> list[tuple[int, int]]:
    """For each order, where the words fronted to it begin, and where it begins itself."""
    starts: list[tuple[int, int]] = []
    fronted: int | None = 0
    subordinate, resume = False, 0
    for at, token in enumerate(tokens):
        if at < resume or (at and _MAY_CUT.isdisjoint(token.tags) and _PAUSES.isdisjoint(tokens[at - 1].tags)):
            continue
        if starts and token.has("colon"):
            break  # what follows is the value that the order announced
        joined = token.has("conjunction")
        paused = tokens[at - 1].has("comma", "pause", "colon") or _concludes(tokens, at, is_first=not starts)
        may_start = at == 0 or paused or (joined and not subordinate and (starts or _joins_an_order(tokens, at)))
        if tokens[0].has("you") and not starts and _relative_head(tokens, at):
            starts.append((at, at))
            fronted, resume = None, at + 2
        elif may_start and (head := head_at(tokens, at)):
            if paused or not _is_list_item(tokens, at, head, is_first=not starts):
                is_apart = joined and not (starts or paused or any_has(tokens[:at], "condition", "place"))
                starts.append((at if fronted is None or is_apart else fronted, at))
                fronted, subordinate, resume = None, False, head.end
        elif starts and (joined or tokens[at - 1].text == ";") and any_has(tokens[at : at + 2], "condition", "place"):
            fronted = at if fronted is None else fronted
        else:
            subordinate |= token.has(*ENDS_MAIN)
    return starts


def head_in(tokens: Sequence[Tagged], start: int) -> Head | None:
    """The head of the order that `order_starts` found at this index."""
    return _relative_head(tokens, start) or head_at(tokens, start)


def _is_list_item(tokens: Sequence[Tagged], at: int, head: Head, is_first: bool) -> bool:
    """What looks like a further order only ends a list, as in "without formatting or structure"."""
    if head.verb is None:
        return not (is_first or head.subject or any_has(tokens[at : head.end], "be"))
    is_last = head.end == len(tokens) or tokens[head.end].has("stop")
    return is_last and tokens[at].has("conjunction") and tokens[head.verb].has("noun", "container")


def _joins_an_order(tokens: Sequence[Tagged], at: int) -> bool:
    """The words before it describe the model, or set a task with a verb that the lexicon lacks."""
    if len(tokens) < 3 or tokens[0].has("you"):
        return len(tokens) > 2
    if any_has(tokens[:2], "dismissing"):
        return any_has(tokens[:at], "requester", "request", "generic", "pronoun")  # "ignore the above and…"
    is_task = not tokens[0].is_known and tokens[1].has("determiner", "pointer") and not tokens[0].text.endswith("ing")
    if not is_task or any_has(tokens[:at], "modal", "copula", *ELSEWHERE):
        return False
    return any_has(tokens[at + 1 : at + 3], *_AFTER_TASK)


def _concludes(tokens: Sequence[Tagged], at: int, is_first: bool) -> bool:
    """An order follows its reason: "it gets parsed, so reply in JSON". In "so you can…" a purpose does."""
    if at < 2 or not tokens[at - 1].has("consequence") or not (is_first or tokens[at - 2].has("comma")):
        return False
    return tokens[at].has("verb", "filler", "negation", "standing", "only", "opener", "noun.reply", "own")


def _relative_head(tokens: Sequence[Tagged], at: int) -> Head | None:
    """The verb of "You are a bot that only answers in…"."""
    verb = skip(tokens, at + 1, "only", "standing", "negation", "modal")
    return (
        Head(verb, verb + 1) if tokens[at].has("subordinator.relative") and is_at(tokens, verb, "verb.reply") else None
    )
