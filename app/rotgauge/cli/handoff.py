"""`rotgauge handoff`: prints a stored conversation's ledger as Markdown."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from rotgauge.cli import options
from rotgauge.cli.exits import complain, fail

if TYPE_CHECKING:
    from rotgauge.model.ledger import Note
    from rotgauge.store import Store

_SECTIONS = {"rule": "Rules", "decision": "Decisions", "id": "Identifiers", "statement": "Also said, and since dropped"}
_RECENT = 5


def handoff(
    conversation: Annotated[
        str, typer.Argument(metavar="CONVERSATION_ID", help="As in the x-rotgauge-conversation response header.")
    ],
    config: options.Config = None,
    data_dir: options.DataDir = None,
    store: options.Store = None,
) -> None:
    """Print the task, rules and decisions, to start a fresh stage."""
    from rotgauge.conversations.ledger import sentences
    from rotgauge.store import Store, StoreError, locate
    from rotgauge.text.unicode import well_formed

    settings = options.settings_from(config, ("data_dir", "store"), data_dir=data_dir, store=store)
    try:
        if not (path := locate(settings)).exists():
            fail(f"There is no store at {path}. Give the --data-dir or --store that the proxy uses.")
        with Store(settings) as opened:
            name = well_formed(conversation.strip())
            found = opened.load(name) or fail(_unknown(opened, name))
    except StoreError as error:
        fail(str(error))
    notes = [note for note in found.ledger.notes if note.topic != "statement" or note.lost_at]
    if not notes:
        fail("This conversation has no task, rule or decision to hand off.")
    textless = sum(note.text is None for note in notes)
    if textless == len(notes):
        fail("This conversation was stored at --capture metrics, which keeps no text. Serve at evidence or full.")
    if textless:
        complain(f"Left out, since --capture metrics kept no text of them: {textless} of {len(notes)} entries.")
    tasks = [note for note in notes if note.topic == "task"]
    print("\n\n".join(_sections(tasks, sentences(note for note in notes if note not in tasks))))


def _unknown(store: "Store", conversation: str) -> str:
    import msgspec

    from rotgauge.privacy import printable

    if record := store.turn(conversation):
        return f"That is a turn's id. Its conversation is {printable(msgspec.json.decode(record)['conversation'])}."
    recent = ", ".join(printable(summary.id) for summary in store.conversations(limit=_RECENT).items)
    hint = f"The latest are: {recent}." if recent else "It is empty."
    return f"No conversation has the id {conversation[:100]!r} in the store at {store.path}. {hint}"


def _sections(tasks: Sequence["Note"], notes: Sequence["Note"]) -> Iterator[str]:
    """Markdown, in which every line says who spoke: it will be pasted into a prompt."""
    from rotgauge.privacy import printable

    for task in tasks:
        if task.text:
            quoted = "\n".join(f"> {printable(line)}".rstrip() for line in task.text.expandtabs().splitlines())
            yield f"## Task\n\nAs the user first gave it:\n\n{quoted}"
    for topic, title in _SECTIONS.items():
        if chosen := [note for note in notes if note.topic == topic]:
            lines = (f"- {printable(' '.join((n.text or '').split()))} ({n.speaker}, turn {n.turn})" for n in chosen)
            yield "\n".join((f"## {title}\n", *lines))
