"""Compares a request's documents, skills and images with the previous turn's, and asks whether those that left are
still needed.

A document is a file part, text in a tag such as `<document>` or under a label such as `Context:`, or a user's message
of 600 characters or more. Shared words decide whether a question is about it. Labels are read in English, Polish and
Russian.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import structs

from rotgauge.conversations.assembly.request import Request
from rotgauge.conversations.difference import difference
from rotgauge.conversations.documents import describe, documents_in
from rotgauge.conversations.identity import identify
from rotgauge.conversations.images.cues import Cue, read
from rotgauge.conversations.phrases import pattern
from rotgauge.conversations.summaries import endings
from rotgauge.model.assembly import Assembly, Document, DocumentKind, Fault, Mistake
from rotgauge.model.context import Kind, Message, found_in
from rotgauge.model.size import stretches_of
from rotgauge.model.turn import Step

_REMEMBERED = {DocumentKind.ATTACHED: 16, DocumentKind.SKILL: 8, DocumentKind.LONG_TEXT: 2}
_LOST_REMEMBERED = 4
_SHORTEST_SKILL = 80
"""A shorter result is a placeholder, or only says that the skill is starting."""
_PARALLEL_CALLS = 8
_SKILL_TOOL = re.compile(r"^(?!.*(?:list|search|creat|write|edit|manage)).*skill", re.IGNORECASE)
_ASKS = r"\?|(?:^|[.!,] )(?:%(opener)s,? ){0,3}%(orders)s\b"
_NUMBERS_DOCUMENT = r"\b%(document)s #?\d"
_NAMES_DOCUMENT = r"\b%(definite)s (?:%(attached)s )?%(document)s\b"
_NAMES_IMAGE = r"\b(?:%(definite)s (?:\w+ )?|%(within)s )%(noun)s\b(?! tag)"
_NAMES_FIRST_IMAGE = r"\b%(first)s %(noun)s\b"
_BRINGS_DOCUMENT = r"\b%(delivers)s (?:%(filler)s )?%(fresh)s %(document)s\b"
_CREATES = r"\b%(creates)s\b"


def follow(request: Request) -> tuple[Assembly, list[Fault]]:
    """Returns what this request is made of, and the faults of its attachments."""
    before, turn = request.before, request.turn
    placed = [(at, one) for at, found in found_in(stretches_of(turn.entries), documents_in) for one in found]
    placed += _skills_from_tools(request)
    known = {one.id: one for one in before.documents}
    held = _latest([one for _, one in placed])
    held = [known.get(one.id) or structs.replace(one, asked=request.words, task=request.task) for one in held]
    change = difference([one.id for one in before.documents], [one.id for one in held])
    came = [held[at] for at in change.came if held[at].id not in known]
    ids = {one.id for _, one in placed}
    left = [before.documents[at] for at in change.left if before.documents[at].id not in ids]
    if turn.change.step is Step.BRANCHED or turn.partial:
        left = []  # what a rewind leaves out is not lost
    left = _not_rewrapped(request, left)
    lost = [one for one in (*before.lost, *left) if one.kind is not DocumentKind.SKILL and one.id not in ids]
    if request.was_summarised:
        lost = []  # the summary stands for them

    newest = [one.id for at, one in placed if at >= request.input_start and one.kind is DocumentKind.ATTACHED]
    newest += turn.images.ids[len(turn.images.ids) - turn.images.carried :]
    faults = [
        *_skills_gone(request, left),
        *_documents_gone(request, lost, left, held, came),
        *_images_gone(request),
        *_frozen(request, held, came, left),
        *_doubled(request, newest, [*(one.id for _, one in placed), *turn.images.ids]),
    ]
    assembly = Assembly(
        prompt_copies=request.prompt_copies,
        task=request.task,
        question=request.words,
        ends_on_results=request.ends_on_results,
        documents=tuple(held),
        lost=tuple(lost[-_LOST_REMEMBERED:]),
        documents_left=before.documents_left or any(one.kind is DocumentKind.ATTACHED for one in left),
        newest_attachments=tuple(newest),
        repeats=request.repeats,
    )
    return assembly, faults


def _latest(documents: Sequence[Document]) -> list[Document]:
    return [one for kind, most in _REMEMBERED.items() for one in [d for d in documents if d.kind is kind][-most:]]


def _skills_from_tools(request: Request) -> Iterator[tuple[int, Document]]:
    for called_at, call_ids in found_in(stretches_of(request.entries), _skill_calls):
        for at, entry in enumerate(request.entries[called_at + 1 :][: 2 * _PARALLEL_CALLS], called_at + 1):
            if any(block.kind is Kind.TOOL_RESULT and block.call_id in call_ids for block in entry.message.blocks):
                yield from ((at, one) for call_id, one in entry.message.fact(_as_skills) if call_id in call_ids)


def _skill_calls(message: Message) -> tuple[str, ...]:
    calls = (block for block in message.blocks if block.kind is Kind.TOOL_CALL)
    return tuple([call.call_id for call in calls if call.call_id and _SKILL_TOOL.match(call.name or "")])


def _as_skills(message: Message) -> list[tuple[str | None, Document]]:
    results = (b for b in message.blocks if b.kind is Kind.TOOL_RESULT and len(b.text) >= _SHORTEST_SKILL)
    return [(result.call_id, describe(result.text, DocumentKind.SKILL)) for result in results if not result.failed]


def _not_rewrapped(request: Request, left: list[Document]) -> list[Document]:
    """Leaves out those whose text is in a new message, as when a client puts a skill back after a compaction."""
    if not any(one.sample for one in left):
        return left
    sent = set(request.sent)
    new = (entry.message for entry in request.entries if entry.message.fact(identify).key not in sent)
    sentences = {ending for message in new for block in message.blocks for ending in endings(block.text)}
    return [one for one in left if one.sample not in sentences]


def _skills_gone(request: Request, left: list[Document]) -> Iterator[Fault]:
    for skill in left:
        if skill.kind is DocumentKind.SKILL:
            yield Fault(Mistake.SKILL_GONE, subject=skill.id, harmful=skill.task == request.task)


def _documents_gone(
    request: Request, lost: list[Document], left: list[Document], held: list[Document], came: list[Document]
) -> Iterator[Fault]:
    if came:
        return  # retrieval replaces its documents on every turn
    for document in reversed(lost):
        if _is_asked_about(request, document, held, has_just_left=document in left):
            yield Fault(Mistake.DOCUMENT_GONE, request.question_at, quote=request.question, subject=document.id)
            return
    if unasked := [one for one in left if one in lost and one.kind is DocumentKind.ATTACHED]:
        yield Fault(Mistake.DOCUMENT_GONE, count=len(unasked), harmful=False)


def _is_asked_about(request: Request, document: Document, held: list[Document], has_just_left: bool) -> bool:
    if not pattern(_ASKS).search(request.question):
        return False
    is_attached = document.kind is DocumentKind.ATTACHED
    # An agent with tools may mean a file that it can open.
    has_no_other = is_attached and not held and not request.turn.context.toolbox.tools
    if has_no_other and pattern(_NAMES_DOCUMENT).search(request.question):
        return True
    asked = set(request.words).difference(*(one.words for one in held))
    if has_just_left and document.task == request.before.task and request.turn.change.step is Step.GREW:
        # It was sent with one question only, so one shared word shows a follow-up.
        return not asked.isdisjoint(document.words + document.asked)
    shared = len(asked.intersection(document.words))
    return is_attached and shared >= 2 and 2 * shared >= len(asked)


def _images_gone(request: Request) -> Iterator[Fault]:
    """The user asks about an image that was sent earlier: any if none is left, the first, or one by its number."""
    trail, question = request.turn.images, request.question
    if not trail.gone or trail.loss or request.was_summarised or not pattern(_ASKS).search(question):
        return
    cues, numbers = read(question), trail.habits.numbers
    if cues.cues & (Cue.DELIVERS | Cue.FRESH) or pattern(_CREATES).search(question):
        return
    is_numbered = trail.habits.batch == 1 and cues.number in numbers[: max(len(numbers) - len(trail.ids), 0)]
    names_any = not trail.ids and not request.turn.context.toolbox.tools and pattern(_NAMES_IMAGE).search(question)
    if not trail.came and (is_numbered or names_any or pattern(_NAMES_FIRST_IMAGE).search(question)):
        yield Fault(Mistake.IMAGE_GONE, request.question_at, len(trail.ids), question, subject=request.task)


def _frozen(request: Request, held: list[Document], came: list[Document], left: list[Document]) -> Iterator[Fault]:
    """Questions like this one each brought a document. Now the documents stay as they were."""
    files = [one for one in held if one.kind is DocumentKind.ATTACHED]
    if not files or came or left or request.before.documents_left or not request.question:
        return
    if len(files) > 1 and len({(one.task, one.asked) for one in files}) == 1:
        return  # a set that came at once, and that the user walks through
    words, wordings = set(request.words), [set(one.asked) for one in files]
    # "Summarise report 4" after reports 2 and 3 differs from each in one word, and does not go back to an earlier one.
    is_next = words not in wordings and all(len(words ^ wording) <= 2 for wording in wordings[-2:])
    is_next = is_next and bool(pattern(_NUMBERS_DOCUMENT).search(request.question))
    if is_next or pattern(_BRINGS_DOCUMENT).search(request.question):
        yield Fault(Mistake.FROZEN_DOCUMENTS, request.question_at, len(files), request.question)


def _doubled(request: Request, newest: list[int], ids: list[int]) -> Iterator[Fault]:
    """Each input carries all that the last one did and more, while the history keeps its own copies."""
    earlier = request.before.newest_attachments
    change = difference(earlier, tuple(newest))
    if (
        earlier
        and change.came
        and not change.left
        and not change.doubled
        and all(ids.count(one) > 1 for one in earlier)
    ):
        yield Fault(Mistake.ATTACHMENTS_TWICE, len(request.entries) - 1, len(ids) - len(set(ids)), needs=2)
