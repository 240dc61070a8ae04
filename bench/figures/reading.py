"""How long reading a prompt takes, and that the time grows no faster than the text, whatever the text is.

Times depend on the machine and are only reported. A ratio can fail the run: 10 is linear, and 100 is quadratic.
"""

import statistics
import time
from collections.abc import Callable, Iterator

from bench.corpus import Corpus, Figure, at_most
from rotgauge.model.context import Api, Block, Context, Kind, Message, Role
from rotgauge.model.reply import Reply, Stop
from rotgauge.rules.answer import Answer
from rotgauge.rules.conflicts import Stated, settle
from rotgauge.rules.kinds.measures.counting import COUNTERS
from rotgauge.rules.reading import read

PROMPT_CHARACTERS = 20_000
SMALL = 6000
WORST_GROWTH = 30
HOSTILE = {
    "one word": "a",
    "spaces": " ",
    "blank lines": "\n",
    "open quotes": "say 'a \"b «c ",
    "open brackets": "[<{(",
    "asterisks": "** *a ",
    "open tags": "<rules><example>",
    "fences": "```\n'''",
    "headings": "# Rules:\n",
    "numbers": "1 two-3, ",
    "colons": "format: ",
    "chained clauses": "never use JSON and " * 50 + "stop. ",
    "chained amounts": "use at most 3 words or " * 40 + "stop. ",
    "rules with conditions": "If asked, answer in French in 2 sentences.\n",
}


def _message(role: Role, text: str) -> Message:
    return Message(role, (Block(Kind.TEXT, text),), 0, len(text))


def _read(text: str) -> None:
    read(_message(Role.SYSTEM, text))


def _count(text: str) -> None:
    reply = Reply(status=200, stop=Stop.END, messages=(_message(Role.ASSISTANT, f"a{text}a"),))
    answer = Answer(reply, Context(api=Api.CHAT, model="gpt-4o", messages=()))
    for counter in COUNTERS.values():
        counter(answer)


def _milliseconds(work: Callable[[str], object], text: str, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.thread_time()
        work(text)
        times.append(time.thread_time() - start)
    return min(times) * 1000


def _growth(work: Callable[[str], None], piece: str) -> float:
    text = piece * (SMALL // len(piece))
    # Below a tenth of a millisecond a time is mostly noise.
    return _milliseconds(work, text * 10, 2) / max(_milliseconds(work, text, 3), 0.1)


def _settling(count: int) -> float:
    text = "\n".join(f"{'Never' if n % 2 else 'Always'} update table_{n}." for n in range(count))
    stated = [Stated(statement, 0, 0, 0, False) for statement in read(_message(Role.SYSTEM, text)).statements]
    return _milliseconds(lambda _: settle(stated, False), text, 3)


def measure(corpus: Corpus) -> Iterator[Figure]:
    prompts = [record["text"] for record in corpus.lines("prompts")]
    # Each prompt is filled up to the size with those after it.
    texts = ["\n\n".join(prompts[at:] + prompts[:at])[:PROMPT_CHARACTERS] for at in range(len(prompts))]
    _read("Answer in English, in 2 sentences. Odpowiadaj krótko. Отвечай кратко.")  # loads the lexicons
    for name, repeats in (("first reading", 1), ("words seen before", 3)):
        times = [_milliseconds(_read, text, repeats) for text in texts]
        yield Figure(f"20 KB prompt, {name}: median and worst ms", f"{statistics.median(times):.1f}, {max(times):.1f}")
    few, many = (_settling(count) for count in (30, 300))
    yield Figure("settling 300 rules on one verb: ms", f"{many:.1f}")
    yield at_most("settling: growth at ten times the rules", many / max(few, 0.1), WORST_GROWTH, ".1f")
    for what, work in (("reading", _read), ("counting", _count)):
        ratio, name = max((_growth(work, piece), name) for name, piece in HOSTILE.items())
        yield at_most(f"{what}: worst growth at ten times the size ({name})", ratio, WORST_GROWTH, ".1f")
