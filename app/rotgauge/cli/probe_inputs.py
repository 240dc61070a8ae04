"""The values of `probe`'s flags: sizes, texts, and filler from a file or the store."""

import re
from decimal import Decimal
from pathlib import Path

import msgspec

from rotgauge import importers
from rotgauge.cli.exits import complain
from rotgauge.experiments import ExperimentError
from rotgauge.experiments.probe import Fact, generated_fact, read_text, texts_of
from rotgauge.model.call import Call
from rotgauge.model.context import Api, Role
from rotgauge.settings import Settings
from rotgauge.text.unicode import well_formed
from rotgauge.wire import Reader

LARGEST_SIZE = 10_000_000
_SIZE = re.compile(r"(\d{1,9}(?:\.\d{1,6})?)([km]?)", re.ASCII | re.IGNORECASE)
_ID = re.compile(r"[\w.:-]+")


def size_of(flag: str, text: str) -> int:
    found = _SIZE.fullmatch(text.strip().replace("_", ""))
    if not found or ("." in text and not found[2]):
        raise ExperimentError(f"flag {flag}: {text.strip()[:40]!r} is not a number of tokens, such as 4000 or 4k.")
    size = int(Decimal(found[1]) * {"": 1, "k": 1000, "m": 1_000_000}[found[2].lower()])
    if size > LARGEST_SIZE:
        raise ExperimentError(f"flag {flag}: {size:,} is over the limit of {LARGEST_SIZE:,} tokens.")
    return size


def sizes_of(text: str) -> list[int]:
    parts = re.split(r"[,\s]+", text.strip().strip(","))
    if any(re.fullmatch(r"0\d\d", part) for part in parts):
        raise ExperimentError("flag --tokens: commas separate the sizes, so write 4000 or 4k, not 4,000.")
    return [size_of("--tokens", part) for part in parts]


def text_of(flag: str, given: str) -> str:
    """`@FILE` is the file's text, or the instructions of the request in it."""
    if not given.startswith("@"):
        if not given.strip():
            raise ExperimentError(f"flag {flag}: it is empty.")
        return well_formed(given)
    path = Path(given[1:]).expanduser()
    text = read_text(path)
    calls = _recorded(path, text) if flag == "--system" else []
    return _instructions(path, calls[-1]) if calls else text.strip()


def fact_of(text: str | None, question: str | None, expect: str | None, seed: int) -> Fact:
    if text is None and question is None and expect is None:
        return generated_fact(seed)
    if text is None or question is None or not expect:
        raise ExperimentError("flags --fact, --fact-question and --fact-expect: give all three, or none.")
    return Fact(text_of("--fact", text), text_of("--fact-question", question), expect)


def filler_of(name: str, settings: Settings) -> list[str]:
    """From a text file, a recording, or the id of a captured conversation or turn."""
    path = Path(name).expanduser()
    if not path.exists() and _ID.fullmatch(name) and (calls := _captured(name, settings)):
        texts = texts_of(calls)
    else:
        text = read_text(path)
        texts = texts_of(calls) if (calls := _recorded(path, text)) else [text]
    if not texts:
        raise ExperimentError(f"{name}: the conversation holds no tool result and no text to use as filler.")
    return texts


def _recorded(path: Path, text: str) -> list[Call]:
    """The requests in a file, or none if it is plain data. A pipe cannot be read twice, so it is always data."""
    if not (text.lstrip().startswith(("{", "[")) and path.is_file()):
        return []
    notices: list[importers.Notice] = []
    calls = [exchange.call for exchange in importers.read(str(path), notices.append)]
    for notice in notices if calls else ():
        if notice.broken:
            complain(f"{notice.source}: left out: {notice.cause}")
    if not calls and re.search(r'"(messages|role)"\s*:', text):
        cause = f" ({notices[0].source}: {notices[0].cause.rstrip('.')})" if notices else ""
        complain(f"{path}: it is used as plain text, since it cannot be read as a conversation{cause}.")
    return calls


def _instructions(path: Path, call: Call) -> str:
    context = Reader(len(call.body) * 4).request(call.api, call.body)
    messages = (context.preamble, *context.messages) if context else ()
    text = "\n\n".join(m.text for m in messages if m and m.role in (Role.SYSTEM, Role.DEVELOPER))
    if not text.strip():
        raise ExperimentError(f"{path}: the request in it has no system prompt.")
    return well_formed(text)


def _captured(name: str, settings: Settings) -> list[Call]:
    from rotgauge.store import Store, locate

    if not locate(settings).exists():
        return []
    with Store(settings) as store:
        found = store.conversation(name)
        records = [msgspec.json.decode(raw) for raw in (found[1] if found else [store.turn(name)]) if raw]
        bodies = ((Api(record["protocol"]), store.bodies(record["id"])[0]) for record in records)
        captured = [Call(api=api, body=body) for api, body in bodies if body]
    if records and not captured:
        raise ExperimentError(f"{name}: its bodies were not kept. Serve with --capture full, and run the agent again.")
    return captured
