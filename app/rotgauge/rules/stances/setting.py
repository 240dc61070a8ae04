"""Two values for one setting: a choice such as tabs or spaces, a number, or the order of two things."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from rotgauge.model.rules import Constraint
from rotgauge.rules.kinds.base import Conflicting
from rotgauge.rules.stances.directives import Directive
from rotgauge.rules.stances.families import FAMILIES, LIST, audience, drop_adjectives, has_value, is_placed, is_value
from rotgauge.rules.stances.steps import ROLES, fidelity, reach, steps
from rotgauge.rules.stances.untested import Scoped, UntestedKind
from rotgauge.rules.stances.vocabulary import VERBAL, Word, table, term_class, terms

_MOST_SUBJECTS = 6
_INDENT_TERMS = FAMILIES["indent"]["cues"] | FAMILIES["indent"]["neutral"]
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
    name = "setting"

    def constraints(self, directive: Directive) -> Iterator[Setting]:
        head = directive.head
        words = [*head.subject, *directive.body] if head.subject else directive.body
        if head.action in ("omit", "skip", "chat") or (head.subject and head.subject[-1].term == "user"):
            return
        if has_value(words):
            yield from self._values(_before_purpose(words), directive)
        if (
            head.action in ("place", "include", "reveal")
            and not head.negated
            and not directive.roles.isdisjoint(_ORDERS)
        ):
            yield from _order(directive)
        elif not ROLES.isdisjoint(directive.roles):
            for step in steps(directive):
                setting = _setting(directive, step.name, (step.terms,), [step.value])
                is_default = step.name.startswith("doubt")
                yield replace(setting, case=(), loose="unless" in directive.roles) if is_default else setting
        found = fidelity(directive)
        if "only" in directive.roles or "every" in directive.roles:
            found += reach(directive)
        for step in found:
            yield replace(_setting(directive, step.name, (step.terms,), [step.value]), always=False)
        if head.action in ("set", "refer", "use", "self") and not head.negated:
            yield from _assignment(directive)

    def _values(self, words: Sequence[Word], directive: Directive) -> Iterator[Setting]:
        for name in dict.fromkeys([word.term.partition(":")[0] for word in words if is_value(word)]):
            yield from _choice(name, words, directive)
        numbers = [at for at, word in enumerate(words) if word.number is not None]
        if numbers:
            yield from _number(words, numbers, directive)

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
        return Conflicting.YES if apart else Conflicting.NO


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
    idle = _PLAIN_TERMS.union(("write", "work"), *FAMILIES.get(one.name, {}).values()) - {"user"}
    first, second = ({frozenset({*subject, *own.case} - idle) for subject in own.subjects} for own in (one, other))
    return not first.isdisjoint(second)


def _setting(
    directive: Directive,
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
        case=directive.case,
        under=directive.under,
        loose=(directive.loose and not (span and _is_allowance(directive))) or "pointer" in directive.roles,
        mild=directive.mild,
        marked=directive.head.marked,
        firm=directive.head.firm,
        always=directive.head.firm or not directive.roles.isdisjoint(("only", "every", "any")),
        placed=is_placed(directive.body),
    )


def _before_purpose(words: Sequence[Word]) -> Sequence[Word]:
    """Without "…to make it readable", once a value has been given."""
    given = False
    for at, word in enumerate(words[:-1]):
        if given and word.role == "to" and words[at + 1].form == "imperative" and words[at + 1].term != "indent":
            return words[:at]
        given |= word.number is not None or is_value(word)
    return words


def _is_allowance(directive: Directive) -> bool:
    return {"may", "most"} <= directive.roles and directive.roles.isdisjoint(("unless", "soft"))


def _choice(name: str, words: Sequence[Word], directive: Directive) -> Iterator[Setting]:
    family, head = FAMILIES[name], directive.head
    neutral = family.get("cues", frozenset()) | family.get("neutral", frozenset())
    present = {head.action, *(word.term for word in words)}
    required: list[set[str]] = []
    banned: list[set[str]] = []
    others: list[Word] = []
    negated = head.negated
    for at, word in enumerate(words):
        if word.role in ("without", "no", "not"):
            negated = not head.negated
        elif word.term.startswith(f"{name}:"):
            if name == "currency" and any(own.number is not None for own in words[max(at - 1, 0) : at + 2]):
                return  # a sum
            (banned if negated else required).append(set(word.term.partition(":")[2].split("/")))
            if (
                directive.language == "en"
                and others
                and others[-1] is words[at - 1]
                and _only_colours(words, at, "" if head.subject else head.action)
            ):
                others.pop()
        elif (word.role == "relative" and at and words[at - 1].term in neutral) or (word.role == "before" and required):
            break  # "a casual tone that feels friendly"
        elif "tone" in neutral and word.term in ("tone", "language", "style", "manner"):
            drop_adjectives(others)
            if head.stated and at > len(head.subject):  # a label stays the subject: "Spanish: informal tone"
                others = [own for own in head.subject if own.term not in neutral and own not in others] + others
        elif word.term not in neutral and word.number is None and not is_value(word):
            others.append(word)
    has_subject = any(word.term not in neutral for word in head.subject if not word.role)
    if "tone" in neutral and head.action == "be" and not has_subject and all(w.role in LIST for w in others):
        others = []  # "be formal, calm and exact"
    elif "tone" in neutral and not has_subject:
        others = audience(words, others, name)
    subjects = _subjects(others, "" if head.action in neutral else head.action)
    if "cues" in family and family["cues"].isdisjoint(present) and (head.stated or subjects != ((),)):
        return  # "spaces" and "single" have other uses
    if required:
        yield _setting(directive, name, subjects, sorted(set.intersection(*required) or set.union(*required)))
    if banned:
        yield _setting(directive, name, subjects, sorted(set.union(*banned)), forbidden=True)


def _only_colours(words: Sequence[Word], at: int, action: str) -> bool:
    """The one word before this value describes it, and names no subject: "in Japanese yen"."""
    is_led = words[at - 2].role in ("in", "with") if at > 1 else action == "use"
    return at > 0 and is_led and not words[at - 1].role and not is_value(words[at - 1])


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


def _number(words: Sequence[Word], numbers: list[int], directive: Directive) -> Iterator[Setting]:
    first, last, head = numbers[0], numbers[-1], directive.head
    low, high = words[first].number or 0.0, words[last].number or 0.0
    is_range = len(numbers) == 2 and low < high and all(w.role in ("and", "to") for w in words[first + 1 : last])
    if len(numbers) > 1 and not is_range:
        return
    near = [*words[max(first - 3, len(head.subject)) : first][::-1], *words[last + 1 : last + 4]]
    bound = next((word.role for word in (*near, *head.subject) if word.role in _BOUNDS), "")
    is_limit = head.action == "limit" or any(word.term == "limit" for word in words[:first])
    unit_at = next(
        (at for at in (last, last + 1, first - 1) if 0 <= at < len(words) and words[at].term in _UNITS), None
    )
    unit, size = ("", 1.0) if unit_at is None else _UNITS[words[unit_at].term]
    if head.action == "exceed":
        bound = "over"
    elif is_limit and not bound and not is_range:
        bound = "most"
    if head.negated:
        if bound not in _NEGATED:
            return
        bound = _NEGATED[bound]
    elif not bound and not is_range and not _sets(words, last, unit, directive):
        return
    elif bound in ("over", "under") and (head.action not in _PLAIN_ACTIONS or head.action in ("flag", "allow")):
        return  # "escalate refunds over 500" picks cases, and limits nothing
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
    setting = _setting(directive, f"number {unit}".strip(), subjects, span=spans.get(bound, (low, high)))
    yield replace(setting, stated=head.stated or head.action == "set", granted=_is_allowance(directive))


def _sets(words: Sequence[Word], at: int, unit: str, directive: Directive) -> bool:
    """A bare number is a value, and not a name ("open port 80", "read chapter 2")."""
    head = directive.head
    if head.stated:
        return any(word.role in _BOUNDS or word.term in ("limit", "timeout", "indent") for word in head.subject)
    return bool(unit) or head.action in ("set", "be") or (at > 0 and words[at - 1].role == "of")


def _assignment(directive: Directive) -> Iterator[Setting]:
    """As in "set the log level to debug", "refer to the product as Acme" and "use Redis as the cache"."""
    body, action = directive.body, directive.head.action
    if action == "self" and len(body) == 1 and not body[0].role:
        yield _setting(directive, "assignment", ((action,),), [body[0].term])
    if action == "use":
        is_slot = len(body) > 3 and body[1].text == "as" and body[2].text in ("the", "your", "our") and not body[0].role
        if is_slot:
            yield _setting(directive, "assignment", ((action, *terms(body[2:])),), [body[0].term])
        return
    if len(body) < 3 or body[-2].role not in ("to", "with") or body[-1].role or body[-1].number is not None:
        return
    if subject := terms(body[:-2]):
        yield _setting(directive, "assignment", ((directive.head.action, *subject),), [body[-1].term])


def _order(directive: Directive) -> Iterator[Setting]:
    """As in "put the summary before the details"."""
    body = directive.body
    at = next((at for at, word in enumerate(body) if word.role in ("before", "after")), 0)
    if at:
        end = next((end for end in range(at + 1, len(body)) if body[end].role in ("in", "for")), len(body))
        one, other = " ".join(terms(body[:at])), " ".join(terms(body[at + 1 : end]))
        if one and other:
            subject = (*sorted((one, other)), *terms(body[end:]))
            yield _setting(directive, "order", (subject,), [one if body[at].role == "before" else other])
