"""Reads and compares settings: orders that choose a value, such as tabs, a number, or which step comes first."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from rotgauge.model.rules import Constraint
from rotgauge.rules.kinds.base import Conflicting, conflict_if
from rotgauge.rules.stances.base import Scoped, UntestedKind
from rotgauge.rules.stances.orders import Order
from rotgauge.rules.stances.predicates import Predicate
from rotgauge.rules.stances.steps import ROLES, fidelity, reach, steps
from rotgauge.rules.stances.vocabulary import VERBAL, Word, has_value, listed, table, term_class, terms

_FAMILIES = {
    name: {key: frozenset(listed(written)) for key, written in family.items()}
    for name, family in table("common")["setting"].items()
}
_NEUTRAL = frozenset().union(*(named for family in _FAMILIES.values() for named in family.values()))
_LIST = ("", "comma", "and", "filler")
_MOST_SUBJECTS = 6
_INDENT_TERMS = _FAMILIES["indent"]["cues"] | _FAMILIES["indent"]["neutral"]
_PLAIN_ACTIONS = term_class("plain_actions")
_PLAIN_TERMS = term_class("plain_terms")
_UNITS = {unit: (base, float(size)) for unit, (base, size) in table("common")["unit"].items()}
_BOUNDS = ("most", "least", "over", "under", "exactly")
_NEGATED = {"over": "most", "under": "least", "most": "most"}
# Two values of these can be used side by side, until a rule says "only" or "always".
_MIXABLE = ("knowledge", "measure", "installer", "coding", "reference", "timing", "exports", "plurality")
# Each sort of name or string has its own convention, so a rule for one sort is an exception to a general rule.
_BY_SORT = ("naming", "quotes", "coding", "database")
_ORDERS = ("before", "after")
_REPLY_PARTS = frozenset({"sentence", "paragraph", "bullet", "section"})
_STEP = 1e-6
_Subjects = tuple[tuple[str, ...], ...]


class Setting(Scoped, frozen=True, kw_only=True):
    """A value that is required of, or forbidden for, one setting."""

    name: str
    """A family of choices, `order`, `assignment`, the name of a `Step`, or `number` and a unit."""
    subjects: _Subjects = ((),)
    """The terms of each thing that it is set for."""
    values: tuple[str, ...] = ()
    """Any one of these will do."""
    span: tuple[float, float] | None = None
    forbidden: bool = False
    stated: bool = False
    """It says what the limit is, so no other can be the limit."""
    granted: bool = False
    """It allows all of its span ("you may refund up to 500"), which a tighter limit does not."""
    placed: bool = False
    """It says where it holds ("in Makefiles"), so it may be an exception."""

    @property
    def matter(self) -> frozenset[str]:
        return frozenset(self.case).union(*self.subjects)

    def __repr__(self) -> str:
        """Leaves out how strongly it is worded, which makes no other rule."""
        value = self.span or self.values
        return f"Setting{(self.name, self.forbidden, value, self.subjects, self.case, self.loose)}"


class SettingKind(UntestedKind[Setting]):
    """Kind `setting`. "Indent with tabs" conflicts with "indent with spaces", since the values differ."""

    name = "setting"

    def constraints(self, order: Order) -> Iterator[Setting]:
        head = order.head
        words = [*head.subject, *order.body] if head.subject else order.body
        if head.action in ("omit", "skip", "chat") or (head.subject and head.subject[-1].term == "user"):
            return
        if has_value(words):
            yield from self._values(_before_purpose(words), order)
        if head.action in ("place", "include", "reveal") and not head.negated and not order.roles.isdisjoint(_ORDERS):
            yield from _sequence(order)
        elif not ROLES.isdisjoint(order.roles):
            for step in steps(order):
                setting = _setting(order, step.name, (step.terms,), [step.value])
                is_default = step.name.startswith("doubt")
                yield replace(setting, case=(), loose="unless" in order.roles) if is_default else setting
        found = fidelity(order)
        if "only" in order.roles or "every" in order.roles:
            found += reach(order)
        for step in found:
            yield replace(_setting(order, step.name, (step.terms,), [step.value]), always=False)
        if head.action in ("set", "refer") and not head.negated:
            yield from _assignment(order)

    def _values(self, words: Sequence[Word], order: Order) -> Iterator[Setting]:
        for name in dict.fromkeys([word.term.partition(":")[0] for word in words if _is_value(word)]):
            yield from _choice(name, words, order)
        numbers = [at for at, word in enumerate(words) if word.number is not None]
        if numbers:
            yield from _number(words, numbers, order)

    def topics(self, constraint: Setting) -> Iterable[Hashable]:
        if constraint.span or constraint.name in ("order", "assignment", "reach"):
            return [(constraint.name, subject) for subject in constraint.subjects]
        return [(self.name, constraint.name)]

    def conflicts(self, constraint: Setting, other: Constraint) -> Conflicting:
        if not isinstance(other, Setting) or other.name != constraint.name or other.forbidden:
            return Conflicting.NO
        if not (_same_subject(constraint, other) if constraint.shares_case(other) else _same_place(constraint, other)):
            return Conflicting.NO
        if constraint.name in _MIXABLE and not (constraint.always or other.always or constraint.forbidden):
            return Conflicting.NO
        if constraint.span and other.span:
            (low, high), (other_low, other_high) = constraint.span, other.span
            is_cut = (other_low == low and other_high < high - 1e-3) or (other_high == high and other_low > low + 1e-3)
            apart = high < other_low or (is_cut and (constraint.granted or (constraint.stated and other.stated)))
        elif constraint.forbidden:
            apart = set(other.values) <= set(constraint.values)
        else:
            apart = set(other.values).isdisjoint(constraint.values)
        return conflict_if(apart)


def _same_subject(one: Setting, other: Setting) -> bool:
    """They name the same thing, or one allows no exception and takes in the other's."""
    if not set(one.subjects).isdisjoint(other.subjects):
        return True
    return not one.span and any(
        wide.always and set(general) < set(special) and (general or not (narrow.placed or wide.name in _BY_SORT))
        for wide, narrow in ((one, other), (other, one))
        for general in wide.subjects
        for special in narrow.subjects
    )


def _same_place(one: Setting, other: Setting) -> bool:
    """One names before the order what the other names after it: "In Python, use tabs"."""
    if one.case == other.case or not one.may_meet(other):
        return False
    idle = _PLAIN_TERMS.union(("write", "work"), *_FAMILIES.get(one.name, {}).values()) - {"user"}
    first, second = ({frozenset({*subject, *own.case} - idle) for subject in own.subjects} for own in (one, other))
    return not first.isdisjoint(second)


def _setting(
    order: Order,
    name: str,
    subjects: _Subjects,
    values: Iterable[str] = (),
    span: tuple[float, float] | None = None,
    forbidden: bool = False,
) -> Setting:
    return Setting(
        name=name,
        subjects=subjects,
        values=tuple(values),
        span=span,
        forbidden=forbidden,
        case=order.case,
        under=order.under,
        loose=(order.loose and not (span and _is_allowance(order))) or "pointer" in order.roles,
        mild=order.mild,
        marked=order.head.marked,
        firm=order.head.firm,
        always=order.head.firm or not order.roles.isdisjoint(("only", "every", "any")),
        placed=_is_placed(order.body),
    )


def _before_purpose(words: Sequence[Word]) -> Sequence[Word]:
    """Without "…to make it readable", once a value has been given."""
    given = False
    for at, word in enumerate(words[:-1]):
        if given and word.role == "to" and words[at + 1].form == "imperative" and words[at + 1].term != "indent":
            return words[:at]
        given |= word.number is not None or _is_value(word)
    return words


def _is_allowance(order: Order) -> bool:
    return {"may", "most"} <= order.roles and order.roles.isdisjoint(("unless", "soft"))


def _choice(name: str, words: Sequence[Word], order: Order) -> Iterator[Setting]:
    family, head = _FAMILIES[name], order.head
    neutral = family.get("cues", frozenset()) | family.get("neutral", frozenset())
    required: list[set[str]] = []
    banned: list[set[str]] = []
    negated = head.negated
    for at, word in enumerate(words):
        if word.role in ("without", "no", "not"):
            negated = not head.negated
        elif word.term.startswith(f"{name}:"):
            if name == "currency" and any(own.number is not None for own in words[max(at - 1, 0) : at + 2]):
                return  # a sum
            (banned if negated else required).append(set(word.term.partition(":")[2].split("/")))
        elif (word.role == "relative" and at and words[at - 1].term in neutral) or (word.role == "before" and required):
            words = words[:at]  # "a casual tone that feels friendly"
            break
    others = _set_for(name, words, head, neutral)
    present = {head.action, *(word.term for word in words)}
    subjects = _subjects(others, "" if head.action in neutral else head.action)
    if "cues" in family and family["cues"].isdisjoint(present) and (head.stated or subjects != ((),)):
        return  # "spaces" and "single" have other uses
    if required:
        yield _setting(order, name, subjects, sorted(set.intersection(*required) or set.union(*required)))
    if banned:
        yield _setting(order, name, subjects, sorted(set.union(*banned)), forbidden=True)


def _set_for(name: str, words: Sequence[Word], head: Predicate, neutral: frozenset[str]) -> list[Word]:
    """The words that say what a family's value is set for."""
    others = [
        word
        for at, word in enumerate(words)
        if not (
            word.term in neutral or word.number is not None or _is_value(word) or word.role in ("without", "no", "not")
        )
        and not _describes_value(words, at, "" if head.subject else head.action)
    ]
    has_subject = any(word.term not in neutral for word in head.subject if not word.role)
    if "tone" not in neutral or has_subject:
        return others
    is_list = head.action == "be" and all(word.role in _LIST for word in others)  # "be formal, calm and exact"
    return [] if is_list else _audience(words, others, name)


def _describes_value(words: Sequence[Word], at: int, action: str) -> bool:
    """The word stands before a value and names no subject: "in Japanese yen"."""
    is_led = words[at - 1].role in ("in", "with") if at else action == "use"
    return is_led and not words[at].role and any(map(_is_value, words[at + 1 : at + 2]))


def _subjects(words: Sequence[Word], action: str) -> _Subjects:
    groups: list[set[str]] = [set()]
    for word in words:
        if word.role in ("and", "comma", "or"):
            groups.append(set())
        elif word.role in ("", "before", "after") and word.term not in _PLAIN_TERMS:
            if word.form in VERBAL and word.action in _PLAIN_ACTIONS:
                continue  # "prices are shown in euros"
            groups[-1].add(word.term)
    verb = set() if not action or action in _PLAIN_ACTIONS else {action}
    filled = [group for group in groups if group][:_MOST_SUBJECTS] or [set()]
    return tuple(sorted({tuple(sorted(group | verb)) for group in filled}))


def _number(words: Sequence[Word], numbers: list[int], order: Order) -> Iterator[Setting]:
    first, last, head = numbers[0], numbers[-1], order.head
    low, high = words[first].number or 0.0, words[last].number or 0.0
    is_range = len(numbers) == 2 and low < high and all(w.role in ("and", "to") for w in words[first + 1 : last])
    if len(numbers) > 1 and not is_range:
        return
    unit_at = next(
        (at for at in (last, last + 1, first - 1) if 0 <= at < len(words) and words[at].term in _UNITS), None
    )
    unit, size = ("", 1.0) if unit_at is None else _UNITS[words[unit_at].term]
    bound = _bound(words, first, last, head)
    if bound is None or not (bound or is_range or _sets(words, last, unit, order)):
        return
    end = next((at for at in range(last, len(words)) if words[at].role == "before"), len(words))
    others = [word for at, word in enumerate(words[:end]) if at != unit_at and word.number is None]
    others = [word for word in others if unit != "space" or word.term not in _INDENT_TERMS]
    subjects = _subjects(others, "" if unit == "space" else head.action)
    unit = "" if unit == "time" else unit  # "3 retries" and "retry 3 times"
    if subjects == ((),) and head.action != "set" and unit in ("", "character", "word", "line"):
        return  # the length of the reply is a kind of its own
    if any(word.term in _REPLY_PARTS for word in words[last + 1 : last + 3]) or (unit and head.action == "write"):
        return
    low, high = low * size, high * size
    spans = {
        "most": (-math.inf, high),
        "under": (-math.inf, high - _STEP),
        "least": (low, math.inf),
        "over": (low + _STEP, math.inf),
    }
    setting = _setting(order, f"number {unit}".strip(), subjects, span=spans.get(bound, (low, high)))
    yield replace(setting, stated=head.stated or head.action == "set", granted=_is_allowance(order))


def _bound(words: Sequence[Word], first: int, last: int, head: Predicate) -> str | None:
    """How the number at these indexes limits the value. Empty for a bare number, and None if it limits nothing."""
    near = [*words[max(first - 3, len(head.subject)) : first][::-1], *words[last + 1 : last + 4], *head.subject]
    bound = "over" if head.action == "exceed" else next((word.role for word in near if word.role in _BOUNDS), "")
    if not bound and first == last and "limit" in (head.action, *(word.term for word in words[:first])):
        bound = "most"
    if head.negated:
        return _NEGATED.get(bound)
    picks_cases = head.action not in _PLAIN_ACTIONS or head.action in ("flag", "allow")  # "escalate refunds over 500"
    return None if bound in ("over", "under") and picks_cases else bound


def _sets(words: Sequence[Word], at: int, unit: str, order: Order) -> bool:
    """A bare number is a value, and not a name ("open port 80", "read chapter 2")."""
    head = order.head
    if head.stated:
        return any(word.role in _BOUNDS or word.term in ("limit", "timeout", "indent") for word in head.subject)
    return bool(unit) or head.action in ("set", "be") or (at > 0 and words[at - 1].role == "of")


def _assignment(order: Order) -> Iterator[Setting]:
    """As in "set the log level to debug" and "refer to the product as Acme"."""
    body = order.body
    is_assigned = len(body) > 2 and body[-2].role in ("to", "with") and not body[-1].role and body[-1].number is None
    if is_assigned and (subject := terms(body[:-2])):
        yield _setting(order, "assignment", ((order.head.action, *subject),), [body[-1].term])


def _sequence(order: Order) -> Iterator[Setting]:
    """As in "put the summary before the details"."""
    body = order.body
    at = next((at for at, word in enumerate(body) if word.role in ("before", "after")), 0)
    if at:
        end = next((end for end in range(at + 1, len(body)) if body[end].role in ("in", "for")), len(body))
        one, other = " ".join(terms(body[:at])), " ".join(terms(body[at + 1 : end]))
        if one and other:
            subject = (*sorted((one, other)), *terms(body[end:]))
            yield _setting(order, "order", (subject,), [one if body[at].role == "before" else other])


def _is_placed(body: Sequence[Word]) -> bool:
    """A preposition in it leads to something other than the value."""
    led = False
    for word in body:
        if led and not word.role and not _is_value(word) and word.term not in _NEUTRAL:
            return True
        led |= word.role in ("in", "for", "with", "to", "about", "before", "after")
    return False


def _audience(words: Sequence[Word], others: list[Word], name: str) -> list[Word]:
    """What a manner is set for, without the words that only colour it: "…, with wit and energy"."""
    first = next((at for at, word in enumerate(words) if word.term.startswith(f"{name}:")), 0)
    start = next((at for at in range(first - 1, -1, -1) if words[at].role not in (*_LIST, "only")), -1)
    # The object of "write the summary in a warm tone", of "keep the summary warm", or of "write to them warmly".
    is_object = start == 0 and words[0].role in ("the", "to") and not _is_attribute(words, first)
    kept = list(words[:first] if is_object else words[: start + 1])
    for at in range(first + 1, len(words) - 1):
        if words[at].role in ("in", "for", "about", "before", "after") or (
            words[at].role in ("with", "to") and (at == first + 1 or words[at - 1].term in _NEUTRAL)
        ):
            kept += words[at:]
            break
    return [word for word in kept if word in others]


def _is_attribute(words: Sequence[Word], at: int) -> bool:
    return any(word.term in ("tone", "language", "style", "manner") for word in words[at + 1 : at + 5])


def _is_value(word: Word) -> bool:
    return ":" in word.term and word.term.partition(":")[0] in _FAMILIES
