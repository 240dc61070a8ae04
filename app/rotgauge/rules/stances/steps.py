"""Reads the settings on how to work: which step comes first, what to do in doubt, and what to leave unchanged."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rotgauge.rules.stances.orders import Order
from rotgauge.rules.stances.vocabulary import Word, term_class, terms

ROLES = frozenset({"before", "after", "without", "unsure", "lean"})
"""A sentence with none of these has no such setting."""
_IN_DOUBT = {
    "allow": ("gate", "allow"),
    "deny": ("gate", "deny"),
    "delete": ("gate", "deny"),
    "ask": ("gap", "ask"),
    "confirm": ("gap", "ask"),
    "guess": ("gap", "guess"),
    "proceed": ("gap", "guess"),
}
_ASKING = frozenset({"ask", "confirm", "confirmation", "question"})
_UNSAID = _ASKING | {"user", "explicit", "prior"}
_LINKS = ("before", "after", "without")
_MATTER = {term: name for name in ("wording", "figures") for term in term_class(name)}
_ALTERING = frozenset({"change", "correct", "convert", "simplify", "polish", "round"})
_KEEPING = frozenset({"preserve", "keep", "use", "reveal", "flag", "write", "reproduc", "transcrib"})
_AS_IT_WAS = frozenset({"original", "fidelity:verbatim", "precision:exact"})
_SCOPES = ("in", "for", "about")


class Step(NamedTuple):
    """One setting on how to work: its name, its value, and what it is set for."""

    name: str
    value: str
    terms: tuple[str, ...]
    """Those of the objects."""


def steps(order: Order) -> Iterator[Step]:
    """Reads the order of two steps ("test before you commit"), and what to do in doubt."""
    head, body = order.head, order.body
    is_default = "lean" in order.roles or "unsure" in order.case
    if is_default and head.action in _IN_DOUBT and not head.negated and set(order.case) <= {"unsure"}:
        family, value = _IN_DOUBT[head.action]
        yield Step(f"doubt {family}", value, terms(body) if family == "gate" else ())
    at = next((at for at, word in enumerate(body) if word.role in _LINKS), None)
    if at is None or head.stated:
        return
    link, (other, objects) = body[at].role, _act(body[at + 1 :])
    own = "ask" if head.action in _ASKING else head.action
    if not other or other == own or (head.negated and link == "after"):
        return
    named = tuple(sorted({*terms(body[:at]), *objects} - _UNSAID))
    # "Never commit without testing" puts the test first, and "commit without testing" goes against that.
    value = other if head.negated or link == "after" else own
    yield Step("step " + " ".join(sorted((own, other))), value, named)


def reach(order: Order) -> Iterator[Step]:
    """Reads whether an order is for all or some: "flag every issue", "flag only serious issues"."""
    head, body = order.head, order.body
    if head.negated or head.stated or not body or head.action in ("use", "be"):
        return
    end = next((at for at, word in enumerate(body) if word.role not in ("", "only", "every", "the")), len(body))
    named, after = [word.term for word in body[:end] if not word.role], body[end : end + 1]
    if not named or (after and after[0].role not in ("relative", "comma", "you")):
        return
    action = "flag" if head.action in ("reveal", "include", "place") else head.action
    if body[0].role == "every" and "only" not in order.roles and len(named) == 1:
        if not after or after[0].role != "relative":
            yield Step("reach", "all", (action, named[-1]))
    elif "only" in order.roles and (len(named) > 1 or (after and after[0].role == "relative")):
        yield Step("reach", "some", (action, named[-1]))


def fidelity(order: Order) -> list[Step]:
    """Reads whether wording or figures are to be kept or altered: "keep the original wording", "rewrite the text"."""
    head, body = order.head, order.body
    if head.action in _ALTERING:
        value = "kept" if head.negated else "altered"
        body = body[: next((at for at, word in enumerate(body) if word.role in ("to", "with", "in")), len(body))]
        if _is_narrowed(body):
            return []
        body = body[-1:]
    elif head.action in _KEEPING and not head.negated and [word for word in body if word.term in _AS_IT_WAS]:
        value = "kept"
        if any(word.role in _SCOPES for word in body):
            return []
    else:
        return []
    matters = dict.fromkeys(_MATTER[word.term] for word in body if word.term in _MATTER)
    return [Step("fidelity of", value, (matter,)) for matter in matters]


def _is_narrowed(body: Sequence[Word]) -> bool:
    """An adjective picks some of them ("unclear sentences"), unless the order is for all."""
    return len(terms(body)) > 1 and not any(word.role == "every" for word in body)


def _act(words: Sequence[Word]) -> tuple[str, tuple[str, ...]]:
    """The action that a phrase such as "first deleting any files" names, and the terms of its object."""
    for at, word in enumerate(words):
        if word.role == "reply":
            return "reply", terms(words[at + 1 :])
        if not word.role:
            action = word.action or word.term
            if word.term in _UNSAID - _ASKING:
                continue
            return "ask" if action in _ASKING else action, terms(words[at + 1 :])
    return "", ()
