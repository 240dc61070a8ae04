"""The further directives that one implies: to give only a verdict is to give no explanation."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rotgauge.rules.stances.directives import Directive
from rotgauge.rules.stances.vocabulary import VERBAL, Word, term_class, terms, vocabulary

_TEXTS = term_class("texts")
_BARE = term_class("bare")
DEVICES = term_class("devices")
_ANSWERING = frozenset({"reply", "reveal", "return", "include"})
_PRODUCING = _ANSWERING | {"write", "format"}
_HOLDING = ("keep", "leav", "be", "treat")
_STATES = {"secret": "reveal", "intact": "change", "out": "include"}
"""To keep a thing in such a state is never to do this to it."""
_IMPLYING = _PRODUCING | {
    "delete",
    "adorn",
    "explain",
    "preserve",
    "keep",
    "proceed",
    "recommend",
    "open",
    "close",
    *_HOLDING,
}
_AMBIGUOUS = frozenset({"ask", "discuss", "skip", "supply", "make", "do"})
_EXPLANATION = Word("explanation")
_IN = Word("in", "in")


def implications(directive: Directive) -> list[Directive]:
    head, body = directive.head, directive.body
    implied = list(_synonyms(directive)) if head.action in _AMBIGUOUS else []
    if head.negated:
        return implied
    if "with" in directive.roles and (at := next((at for at, word in enumerate(body) if word.text == "using"), 0)):
        implied.append(_implied(directive, "use", body[at + 1 :]))
    if head.action in _IMPLYING:
        implied += _of_duty(directive)
    return implied


def _synonyms(directive: Directive) -> Iterator[Directive]:
    """What else its verb can mean, in a ban as in a duty."""
    action, negated, body = directive.head.action, directive.head.negated, directive.body
    if action == "ask":
        named = [word.term for word in body if not word.role]
        if named == ["question"] or (not negated and "question" in named):
            yield _implied(directive, "include", body, negated)
    elif action == "discuss":
        if body and (negated or body[0].form not in VERBAL):
            yield _implied(directive, "reveal", [word for word in body if word.term != "topic"], negated)
    elif action == "skip":
        yield _implied(directive, "run", body, not negated)
    elif action == "supply":
        if all(word.term not in DEVICES for word in body):
            yield _implied(directive, "use", body, negated)
    elif (at := _deed_at(body)) is not None and (deed := vocabulary(directive.language).action_of(body[at])):
        yield _implied(directive, deed, body[at + 2 :], negated)  # "make changes to the schema"


def _of_duty(directive: Directive) -> Iterator[Directive]:
    head, body = directive.head, directive.body
    if head.action in ("open", "close"):
        directive = replace(directive, head=replace(head, action="adorn"))
    if head.action in _HOLDING and (at := _state_at(body)) is not None:
        thing = [word for word in (*head.subject, *body[:at]) if word.text != "as"]
        whole = replace(directive, head=replace(head, subject=(), passive=False, marked=True))
        yield _implied(whole, _STATES[body[at].term], [*thing, _IN, *body[at + 1 :]], negated=True, firm=True)
    if head.action == "adorn" and (at := _means_at(body)):  # "end by asking a question"
        yield _implied(directive, body[at].action, body[at + 1 :])
    if head.action in _ANSWERING and _is_bare(directive):
        yield _implied(directive, "reveal", [_EXPLANATION], negated=True, firm=True)
    if head.action == "explain" and body and all(word.term != "comment" for word in body):
        yield _implied(directive, "include", [_EXPLANATION, _IN, *body])
    if head.action == "recommend" and body and body[0].form not in VERBAL:
        yield _implied(directive, "reveal", body)
    if head.action == "delete" and not DEVICES.isdisjoint(terms(body)):
        yield _implied(directive, "omit", body)  # though not to remove comments is no duty to add any
    if head.action == "preserve" or (head.action == "keep" and any(word.term == "original" for word in body)):
        kept = [word for word in body if word.term not in ("original", "exact")]
        firm = head.firm or len(kept) < len(body) or any(word.role == "every" for word in body)
        for action in ("change", "correct", "delete") if terms(kept) else ():
            yield _implied(directive, action, kept, negated=True, firm=firm)
    if "with" in directive.roles or "without" in directive.roles:
        yield from _adjuncts(directive)


def _implied(
    directive: Directive, action: str, body: list[Word], negated: bool = False, firm: bool = False
) -> Directive:
    head = replace(directive.head, action=action, negated=negated, firm=firm or directive.head.firm)
    return replace(directive, head=head, body=body)


def _state_at(body: Sequence[Word]) -> int | None:
    """The state ends its phrase, as it does not in "keep secret keys in the vault"."""
    last = len(body) - 1
    return next(
        (at for at, word in enumerate(body) if word.term in _STATES and (at == last or body[at + 1].role)), None
    )


def _deed_at(body: Sequence[Word]) -> int | None:
    at = int(bool(body) and body[0].role in ("the", "any"))
    return at if at + 2 < len(body) and not body[at].role and body[at + 1].role in ("to", "about", "of") else None


def _means_at(body: Sequence[Word]) -> int:
    return next((at for at, word in enumerate(body[1:], 1) if body[at - 1].text == "by" and word.action), 0)


def _is_bare(directive: Directive) -> bool:
    """As in "answer with a single word" and "output only the label"."""
    body = directive.body
    if "only" not in directive.roles and not any(word.number == 1 for word in body):
        return False
    named = [word for word in body if word.role not in ("the", "only", "with", "in", "exactly", "filler")]
    if len(named) == 2 and named[0].number == 1:
        return named[1].term == "word"
    is_phrase = 0 < len(named) <= 3 and all(word.role in ("", "reply") for word in named)
    return is_phrase and any(word.role == "only" for word in body) and (named[-1].role or named[-1].term) in _BARE


def _adjuncts(directive: Directive) -> Iterator[Directive]:
    """ "End the summary with a question" includes one, and "answer with no explanation" bans one."""
    body, action = directive.body, directive.head.action
    marks = [at for at, word in enumerate(body[:-1]) if word.role in ("with", "without")]
    if not marks:
        return
    at = next((at for at in marks if body[at].role == "without" or body[at + 1].role == "no"), None)
    first = body[(marks[0] if at is None else at) + 1]
    if at is None:
        own = body[marks[0] + 1 :]
        is_added = action == "adorn" or (
            (action in _PRODUCING or action == "explain") and any(word.term in DEVICES for word in own)
        )
        if is_added and (first.form not in VERBAL or first.term in DEVICES):
            yield _implied(directive, "include", [*own, _IN, *_host(body[: marks[0]], action == "reply")])
    elif first.form == "gerund" and first.action and first.term not in DEVICES:
        if action in ("reply", "proceed"):  # "answer without asking questions"
            yield _implied(directive, first.action, body[at + 2 :], negated=True)
    elif action in _PRODUCING or action == "adorn":
        own = body[at + 1 + (first.role == "no") :]
        host = _host(body[: marks[0]], action in ("reply", "reveal"))
        yield _implied(directive, "include", [*own, _IN, *host], negated=True, firm=first.role == "no")


def _host(words: Sequence[Word], is_whole: bool) -> list[Word]:
    """What the adjunct is limited to. Where that is the whole reply, only a named sort of text limits it."""
    return [word for word in words if word.term in _TEXTS or not (is_whole or word.role == "reply")]
