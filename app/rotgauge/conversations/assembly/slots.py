"""Finds a template whose slot for retrieved text is empty, and a file's name that stands where the file should be."""

import re
from collections.abc import Iterator
from functools import cache

from rotgauge.catalogue.clients import own_words
from rotgauge.conversations.assembly.request import Request
from rotgauge.conversations.documents import documents_in
from rotgauge.conversations.phrases import pattern, phrases
from rotgauge.model.assembly import DocumentKind, Fault, Mistake
from rotgauge.model.context import Kind, Message, Role
from rotgauge.text.caseless import Caseless
from rotgauge.text.scanning import search_prompt

_UNFILLED = r"""\$?\{\{? ?%(slot)s ?\}\}?|None|null|undefined|\[\]|""|''|\[object Object\]"""
_RULE = r"(?:-{3,40}|={3,40}|\"{3}|`{3})"
_EMPTY_SLOT = (
    # A tag that is only spoken of stands in the middle of a sentence.
    rf"<(%(slot)s)>\s{{0,20}}(?:(?:{_UNFILLED})\s{{0,20}})?</\1>(?= *(?:$|<|%(question)s:))"
    rf"|^[#* ]{{0,6}}%(slot)s(?: is below\.|\**:?\**)\s{{0,20}}"
    rf"(?:(?:{_UNFILLED}) *$|{_RULE}\s{{1,20}}(?:(?:{_UNFILLED})\s+)?{_RULE}$"
    r"|(?<=\s)[#* ]{0,6}%(question)s\**(?::|$))"
    r"|^(?P<level>#{1,4} )%(slot)s\s{1,20}^(?P=level)"
    # A slot with no label is a paragraph of its own, and leaves the blank lines on both its sides.
    r"|\b%(slot)s\b[^\n]{1,300}\n{4}%(question)s:"
)
_ENDS_ON_LABEL = rf"(?:^|\b(?:%(definite)s|%(fresh)s) )%(slot)s(?: [\w ]{{1,40}})?:\s*(?:(?:{_UNFILLED})\s*)?\Z"
_CODE = re.compile(r"```\w+\n|^\s*\w+ = f?[\"']", re.MULTILINE)
_EXTENSION = r"\.(?:png|jpe?g|gif|webp|heic|pdf|docx?|xlsx?|pptx?)"
_PART_OF_NAME = rf"{_EXTENSION}|;base64,"
_NAME = rf"[\w./\\:~-]{{1,200}}{_EXTENSION}"
_THING = r"(?:%(noun)s|%(document)s)"
_FILE_NAME = (
    rf"[\[(<](?:user )?(?:%(attached)s(?: an?)?(?: {_THING})?|{_THING}(?: %(attached)s)?)[:> ] ?{_NAME}"
    rf"|(?:^|\b%(definite)s |(?<=[.?!] ))(?:%(attached)s(?: {_THING})?|{_THING}(?: %(attached)s)?): ?{_NAME}[.?]? *$"
    rf"|!\[[^\]\n]{{0,80}}\]\({_NAME}\)|(?<=\n){_NAME} *\Z|data:image/\w+;base64,[\w+/]{{100}}"
)
_POINTS = (
    rf"\b(?:%(definite)s|%(attached)s|%(within)s) (?:\w+ )?{_THING}\b|\b(?:this|it)\b[^.\n]{{0,20}}\?|^%(orders)s\b"
)
_OPENS_FILES = re.compile(
    r"read|open|view|load|fetch|file|image|vision|ocr|pdf|doc|shell|bash|exec|run|code|python|term"
)
_LONGEST_WITHOUT_CONTENT = 400
"""More words than this beside the name may be the file's text, or a caption."""
_LONGEST_QUESTION = 15
_SHORT = 4000
"""The search of a longer text is cached in pieces."""


def faults(request: Request) -> Iterator[Fault]:
    if request.question_at is None or not request.is_new_request:
        return
    places = [*(at for at, _ in request.instructions if at < request.input_start), *(at for at, _ in request.inputs)]
    messages = {at: request.entries[at].message for at in places}
    if any(message.fact(_has_document) for message in messages.values()):
        return
    empty = next(((at, slot) for at, message in messages.items() if (slot := message.fact(_empty_slot))), None)
    if empty := empty or _prompt_ends_on_label(request):
        # A search may rightly find nothing, if it has worked before or the prompt says what to do then.
        has_worked = any(one.kind is DocumentKind.ATTACHED for one in request.before.documents + request.before.lost)
        is_foreseen = any(pattern("%(if_empty)s").search(own_words(message)) for message in messages.values())
        yield Fault(Mistake.EMPTY_SLOT, empty[0], quote=empty[1], harmful=not (has_worked or is_foreseen))
        return
    images, tools = request.turn.images, request.turn.context.toolbox.tools
    if images.carried or images.came or images.loss or any(_OPENS_FILES.search(tool.name.lower()) for tool in tools):
        return
    if name := _file_name(own_words(messages[request.question_at])):
        yield Fault(Mistake.FILE_NAME, request.question_at, quote=name, subject=request.task)


def _has_document(message: Message) -> bool:
    is_attached = (one.kind is DocumentKind.ATTACHED for one in message.fact(documents_in))
    return any(is_attached) or any(block.kind is Kind.FILE for block in message.blocks)


def _prompt_ends_on_label(request: Request) -> tuple[int, str] | None:
    """The text that the label announces could be in the user's message, unless that is a one-line question."""
    question = request.question.strip()
    is_alone = sum(message.role is Role.USER for _, message in request.inputs) == 1
    if not request.instructions or not is_alone or "\n" in question or not question.endswith("?"):
        return None
    if request.turn.images.ids or request.before.documents:
        return None
    at = request.instructions[-1][0]
    label = request.entries[at].message.fact(_final_label)
    return (at, label) if label else None


def _empty_slot(message: Message) -> str | None:
    text = own_words(message)
    slot = search_prompt(pattern(_EMPTY_SLOT), text) if len(text) > _SHORT or _slot_names().search(text) else None
    # A programmer who pastes a template is not running it.
    return slot[0] if slot and not _CODE.search(text) else None


@cache
def _slot_names() -> Caseless:
    return Caseless(phrases()["slot"])


def _final_label(message: Message) -> str | None:
    label = pattern(_ENDS_ON_LABEL).search(own_words(message)[-200:])
    return label[0] if label else None


def _file_name(text: str) -> str | None:
    is_data = ";base64," in text[: 2 * _LONGEST_WITHOUT_CONTENT]
    if len(text) > _LONGEST_WITHOUT_CONTENT and not is_data:
        return None
    start = text[: 2 * _LONGEST_WITHOUT_CONTENT]
    name = pattern(_FILE_NAME).search(start) if pattern(_PART_OF_NAME).search(start) else None
    if name is None or not pattern(_POINTS).search(start):
        return None
    # A description may follow the name, for a model that takes no images.
    after = "" if is_data else text[name.end() :]
    return None if len(after.split()) > _LONGEST_QUESTION or ":" in after else name[0]
