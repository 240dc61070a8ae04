"""Cuts a sentence into its directives, and tells what the words before the first of them do."""

from collections.abc import Sequence

from rotgauge.rules.stances.heads import NEGATIONS, Head, head_at
from rotgauge.rules.stances.vocabulary import Word, terms

CONDITIONS = ("if", "unsure")
_MOST_DIRECTIVES = 8
_JOINS = frozenset({"comma", "pause", "colon", "and", "or", "but"})
_LISTS = frozenset({"comma", "and", "or"})
_SUBORDINATES = frozenset({"if", "unsure", "relative", "reason", "example", "unless", "colon"})
_TURNS = _JOINS | _SUBORDINATES | {"instead"}
OPENS_CASE = frozenset({"if", "unsure", "in", "for", "with", "to", "about", "before", "after", "sequel"})
_ENDS_LEAD = NEGATIONS.union(CONDITIONS, ["opener", "unless", "relative"])


def pieces_of(
    words: list[Word], roles: frozenset[str], language: str
) -> tuple[tuple[str, ...], list[tuple[Head, list[Word]]]]:
    """The terms of what is fronted, and each head with the words after it."""
    first = _first_head(words, roles, language)
    if first is None:
        return (), []
    heads, resume, subordinate = [first], first[1].end, False
    for at in () if roles.isdisjoint(_TURNS) else [at for at, word in enumerate(words) if word.role in _TURNS]:
        if at < resume or len(heads) == _MOST_DIRECTIVES:
            continue
        if words[at].role in _SUBORDINATES:
            subordinate = True
        elif _is_listed(words, at):
            continue
        elif head := _next_head(words, at, heads[-1][1], language, subordinate):
            heads.append((at, head))
            resume, subordinate = head.end, False
    if len(heads) == 1 and not heads[0][0]:
        return (), [(heads[0][1], words[resume:])]
    front = words[: heads[0][0]]
    if front and _is_remark(front, words[len(front)]):
        front = []
    elif language != "en" and front and front[0].role == "to":  # "for indents use…" names a purpose, and no case
        words, front = words + front, []
    elif _qualifies(front):
        words, front = [*words, *(word for word in front if word.role != "comma")], []
    stops = [start for start, _ in heads[1:]] + [len(words)]
    pieces = [(head, words[head.end : stop]) for (_, head), stop in zip(heads, stops, strict=True)]
    fronted = terms(front) or tuple(word.role for word in front if word.role in ("if", "sequel"))
    return fronted, _completed(pieces)


def _first_head(words: list[Word], roles: frozenset[str], language: str) -> tuple[int, Head] | None:
    opener = words[0].role if words else ""
    opens_case = opener in OPENS_CASE
    if not opens_case and (head := head_at(words, 0, language)):
        return 0, head
    if not opens_case and roles.isdisjoint(("comma", "pause", "colon", "opener", "reason")):
        return None
    starts = [at for at, word in enumerate(words, 1) if word.role in ("comma", "pause", "colon") or word.text == "so"]
    if not opens_case and "opener" in roles:  # "legal has asked that you…"
        lead = next((at for at, word in enumerate(words) if word.role in _ENDS_LEAD), 0)
        starts = sorted([*starts, lead]) if words[lead].role == "opener" else starts
    if (opens_case and opener != "if") or opener == "reason":
        # Polish and Russian put no comma after "in e-mails".
        later = range(1 if opener == "unsure" else 2, len(words))
        starts = sorted({*starts, *(at for at in later if _surely_starts(words[at], language))})
    for at in starts:
        is_free = opens_case or opener == "reason" or words[at - 1].role in ("pause", "reason")
        if (head := head_at(words, at, language)) and (is_free or head.marked):
            return at, head
    return None


def _is_remark(front: Sequence[Word], following: Word) -> bool:
    """What is fronted gives a reason, or names what the model does all the time, and so sets no condition."""
    first = front[0]
    if is_routine(front):
        return front[1].action in ("reply", "chat") and set(terms(front[2:])) <= {"user", "question"}
    if any(word.role in CONDITIONS or word.role == "unless" for word in front):
        return False
    is_led = following.role == "opener" and front[-1].role != "comma"
    is_reason = first.role == "reason" or first.text == "as" or front[-1].role == "reason"
    is_fact = (
        front[-1].role in ("pause", "colon") and first.role not in OPENS_CASE and any(w.role == "is" for w in front)
    )
    return is_led or is_reason or is_fact or (first.role == "for" and any(word.stem == "reason" for word in front))


def _qualifies(front: Sequence[Word]) -> bool:
    """ "For each decision, …" and "before you commit, …" say the same at the end of the sentence."""
    return len(front) > 1 and (
        front[0].role == "before"
        or (front[0].role in ("for", "in") and (front[1].role == "every" or terms(front) in (("end",), ("start",))))
    )


def _surely_starts(word: Word, language: str) -> bool:
    return word.role in ("always", "never", "dont") or (
        language != "en" and (word.form == "imperative" or word.role in ("not", "must", "mustnt", "should"))
    )


def _is_listed(words: list[Word], at: int) -> bool:
    """What follows this comma or conjunction is only the next thing in a list, as it mostly is."""
    return words[at].role in _LISTS and at + 1 < len(words) and not (words[at + 1].role or words[at + 1].form)


def _next_head(words: list[Word], at: int, previous: Head, language: str, subordinate: bool) -> Head | None:
    join = words[at].role
    following = words[at + 1].role if at + 1 < len(words) else "comma"
    if following in _JOINS:
        return None
    head = None if join == "instead" else head_at(words, at + 1, language, previous)
    if head is None:
        # "Tabs, not spaces" forbids the same action on another thing.
        if not subordinate and not previous.negated and (join == "instead" or following in ("not", "never")):
            end = at + 1 if join == "instead" else at + 2
            return Head(action=previous.action, end=end, negated=True, marked=True, elliptic=True)
        return None
    if join == "and" and following in ("must", "mustnt", "should") and not head.subject:
        head.subject = previous.subject  # "the library should keep X and must drop Y"
    if head.marked or join == "pause":
        return head
    if subordinate or head.stated:
        return None
    if join == "or" and at > previous.end and words[at - 1].form == "imperative":
        return None  # "answer ALLOW or REMOVE"
    if previous.negated and join != "but":
        if join == "and":
            return None  # "never copy and paste" forbids the two together
        head.negated = join == "or" or at == previous.end or any(word.role == "or" for word in words[at : at + 30])
    elif join == "or":
        head.optional = previous.optional = True
    if head.negated == previous.negated:
        head.marked, head.firm, head.subject = previous.marked, previous.firm, previous.subject
        head.optional |= previous.optional
        head.joined = True
    return head


def _completed(pieces: list[tuple[Head, list[Word]]]) -> list[tuple[Head, list[Word]]]:
    """Gives each piece the words that it shares with its neighbour."""
    for at in range(len(pieces) - 2, -1, -1):
        (head, own), (following, shared) = pieces[at : at + 2]
        if following.joined and not terms(own):
            pieces[at] = head, shared  # "never log or share passwords"
        elif following.joined and not any(word.role in OPENS_CASE for word in own):
            pieces[at] = head, own + shared[_first_case(shared) :]  # "never edit code or run tests in production"
    for at in range(1, len(pieces)):
        (before, shared), (head, own) = pieces[at - 1 : at + 1]
        cut = _first_case(shared)
        if head.elliptic:
            head.subject = before.subject
            pieces[at] = head, shared[:cut] + own if own and own[0].role in OPENS_CASE else own + shared[cut:]
        elif head.negated and not before.negated and _first_case(own) == len(own):
            pieces[at] = head, own + shared[cut:]  # "use tabs in Makefiles; do not use spaces"
    return pieces


def _first_case(words: Sequence[Word]) -> int:
    return next((at for at, word in enumerate(words) if word.role in OPENS_CASE), len(words))


def is_routine(words: Sequence[Word]) -> bool:
    return len(words) > 1 and words[0].role == "if" and words[1].form == "gerund"
