"""Learns which wordings and tools usually bring an image, and detects such an input that came without one."""

from collections.abc import Sequence

from msgspec.structs import replace

from rotgauge.conversations.images.cues import IMAGE, Cue
from rotgauge.conversations.images.inputs import ANY_TOOL, PASTED, USER, Input, extends
from rotgauge.model.images import Expectations, Form, Sign

_MOST_FORMS = 6
_MOST_WORDINGS = 12
_MOST_NUMBERS = 24
# A wording that names no image, such as "go on", stops meaning one after this many turns without any.
_MOST_IDLE = 3
_PRESENTS = Cue.DELIVERS | Cue.ATTACHED


def after_images(habits: Expectations, inputs: Sequence[Input], count: int) -> Expectations:
    """Learn from a turn that brought `count` images."""
    bringers = _bringers(inputs)
    habits = after_text(habits, [one for one in inputs if one not in bringers])
    for one in bringers:
        forms = _merge(habits.forms, one.source, one.words | one.call_words)
        if one.source > ANY_TOOL:
            forms = _merge(forms, ANY_TOOL, one.words)
        numbers = habits.numbers if one.number is None else (*habits.numbers, one.number)
        habits = replace(
            habits,
            forms=forms,
            wordings=(*habits.wordings, one.wording)[-_MOST_WORDINGS:],
            numbers=tuple(dict.fromkeys(numbers))[-_MOST_NUMBERS:],
            announced=habits.announced or bool(one.cues & _PRESENTS),
        )
    return replace(habits, turns=habits.turns + 1, batch=max(habits.batch, count), idle=0)


def after_text(habits: Expectations, inputs: Sequence[Input]) -> Expectations:
    """Learn from inputs that rightly had no image."""
    for one in inputs:
        if one.source == USER:
            habits = replace(disproved(habits, one.wording), idle=habits.idle + 1)
        elif Cue.FAILED not in one.cues:
            habits = replace(habits, plain_forms=_merge(habits.plain_forms, one.source, one.words | one.call_words))
    return habits


def disproved(habits: Expectations, wording: int) -> Expectations:
    """Remember that this wording also comes without an image."""
    plain = tuple(dict.fromkeys((*habits.plain_wordings, wording)))
    return replace(habits, plain_wordings=plain[-_MOST_WORDINGS:])


def expects_image(habits: Expectations, one: Input) -> Sign | None:
    """Why this input should have brought an image, if it should."""
    if not habits.turns or one.has_file:
        return None
    if one.source == USER:
        return _user_sign(habits, one)
    if not _is_like_earlier_results(habits, one):
        return None
    return Sign.FORM if one.source == PASTED else Sign.TOOL


def names_another(habits: Expectations, one: Input) -> bool:
    """The user says that the image is not one of those before, so it is no screen that merely stayed the same."""
    return one.source == USER and (Cue.FRESH in one.cues or has_new_number(habits, one))


def rewords_last(habits: Expectations, one: Input) -> bool:
    """The input is the last one that brought an image, with an addition such as "be brief"."""
    # A prompt that grows on every turn extends the one before that as well.
    extended = [wording for wording in set(habits.wordings[-2:]) if extends(one, wording)]
    return bool(extended) and extended == [habits.wordings[-1]] and not has_new_number(habits, one)


def has_new_number(habits: Expectations, one: Input) -> bool:
    return one.number is not None and bool(habits.numbers) and one.number not in habits.numbers


def _user_sign(habits: Expectations, one: Input) -> Sign | None:
    mentions = Cue.MENTIONS in one.cues
    if one.number in habits.numbers and len(habits.numbers) > 1 and Cue.FRESH not in one.cues:
        return None
    recent = habits.idle <= _MOST_IDLE
    if one.cues & (Cue.DELIVERS | Cue.PLACEHOLDER) and (recent or (mentions and habits.turns > 1)):
        return Sign.WORDS
    # After one upload of a whole deck, "next slide" and "slide 2" walk through what the model already has.
    walks = habits.batch > 1 and habits.wordings.count(one.wording) < 2 and names_another(habits, one)
    if walks and (habits.turns == 1 or Cue.FRESH in one.cues):
        return None
    if recent and (Cue.FRESH in one.cues or (Cue.ATTACHED in one.cues and habits.turns > 1)):
        return Sign.WORDS
    if Cue.POINTS in one.cues and habits.turns > 1 and not habits.idle and one.wording not in habits.plain_wordings:
        return Sign.WORDS
    if not mentions and (not recent or one.wording in habits.plain_wordings):
        return None
    repeats = habits.wordings.count(one.wording)
    if repeats > 1 or (repeats and (mentions or not one.words or (habits.turns > 1 and len(one.words) > 2))):
        return Sign.FORM
    if Cue.BACK not in one.cues and any(_fills_template(habits, form, one) for form in habits.forms):
        return Sign.FORM
    return None


def _fills_template(habits: Expectations, form: Form, one: Input) -> bool:
    """The words differ from the earlier ones only as those differed among themselves."""
    if form.source != USER or IMAGE not in form.words or not one.words.issuperset(form.words):
        return False
    if has_new_number(habits, one):
        return form.count > 1 and Cue.QUESTION not in one.cues
    extra = len(one.words) - len(form.words)
    return form.count > 2 and Cue.QUESTION not in one.cues and extra <= min(2 * form.spare, len(form.words))


def _is_like_earlier_results(habits: Expectations, one: Input) -> bool:
    words = one.words | one.call_words
    mine = [form for form in habits.forms if form.source == one.source]
    if one.source == PASTED and habits.announced and one.cues & _PRESENTS:
        return True
    if mine and Cue.PLACEHOLDER in one.cues:
        return True
    if Cue.FAILED in one.cues:
        return False
    if one.wording in habits.plain_wordings and IMAGE not in words:
        return False
    shared = max((_shared(form, words) for form in mine if form.count > 1 or IMAGE in form.words), default=0)
    plain = max((_shared(form, words) for form in habits.plain_forms if form.source == one.source), default=0)
    if not shared and one.source != PASTED and sum(form.source > ANY_TOOL for form in habits.forms) > 1:
        # Each tool of a browser answers with the page and its picture, also one that is called for the first time.
        common = [form for form in habits.forms if form.source == ANY_TOOL and len(form.words) > 1]
        shared = max((_shared(form, one.words) for form in common), default=0)
    least = 2 if one.source == PASTED and one.wording not in habits.wordings else 1
    return shared >= least and shared > plain


def _shared(form: Form, words: frozenset[int]) -> int:
    """How many of the form's words these have, or 0 if they are not of that form."""
    shared = words.intersection(form.words)
    # Two views of one page share more than the template does, so not every word has to recur.
    enough = 0.5 if IMAGE in shared else 0.75
    if len(shared) < enough * len(form.words) or len(words) - len(shared) > 2 * form.spare + len(shared) // 2:
        return 0
    return 0 if IMAGE in form.words and IMAGE not in shared else len(shared)


def _bringers(inputs: Sequence[Input]) -> list[Input]:
    """The inputs that a turn's images belong to."""
    results = [one for one in inputs if one.source > ANY_TOOL]
    if any(one.has_image for one in results):
        return [one for one in inputs if one.has_image]
    # Chat Completions takes no image in a tool's message, so clients move it to a user's message behind the results.
    visual = [one for one in results if IMAGE in one.words | one.call_words]
    return (visual or results[-1:]) + [one for one in inputs if one.source <= PASTED]


def _merge(forms: tuple[Form, ...], source: int, words: frozenset[int]) -> tuple[Form, ...]:
    """Add an input to the form that it fits, or as a new one. A tool has one form."""
    mine = [form for form in forms if form.source == source]
    best = max(mine, key=lambda form: len(words.intersection(form.words)), default=None)
    merged = Form(source, tuple(sorted(words)))
    if best is not None:
        shared = words.intersection(best.words)
        if source >= ANY_TOOL or IMAGE in shared or 2 * len(shared) >= min(len(words), len(best.words)) > 0:
            spare = max(best.spare + len(best.words), len(words)) - len(shared)
            merged = Form(source, tuple(sorted(shared)), spare, best.count + 1)
            forms = tuple(form for form in forms if form is not best)
    return (*forms, merged)[-_MOST_FORMS:]
