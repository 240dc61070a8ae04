"""Measures the time to read the rules in a prompt, and checks that it grows linearly, even on hostile text.

Times depend on the machine and are only reported. A ratio can fail the run: 10 is linear, and 100 is quadratic.
"""

import gc
import statistics
import sys
import time
from collections.abc import Callable, Iterator

from bench.corpus import Corpus, Figure, at_most
from rotgauge.model.context import Api, Block, Context, Kind, Message, Role
from rotgauge.model.reply import Reply, Stop
from rotgauge.rules.conflicts import resolve
from rotgauge.rules.extract.statements import read
from rotgauge.rules.kinds.measures.counting import COUNTERS
from rotgauge.rules.reply_text import ReplyText
from rotgauge.text import markdown
from rotgauge.text.caching import Memo

PROMPT_CHARACTERS = 20_000
ROUNDS = 5
SMALL = 6000
WORST_GROWTH = 30
SHORTEST_SHARED = 30
SMALL_TALK = (
    "What is the capital of France?",
    "Thanks, that worked for me.",
    "Why does the second test still fail on my laptop?",
    "Hi! My order has not arrived yet.",
    "I think the bug is somewhere in the parser.",
    "Ile kosztuje dostawa do Krakowa?",
    "Спасибо, теперь всё работает.",
)
RESULT = "".join(f"src/orders/handler_{n}.py:{n * 7}: def total(items): return sum(items)\n" for n in range(40))[:2000]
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
    markdown.PARSED.clear()  # or a repeat would find its sections already read
    markdown.sections.cache_clear()
    read(_message(Role.SYSTEM, text))


def _count(text: str) -> None:
    reply = Reply(status=200, stop=Stop.END, messages=(_message(Role.ASSISTANT, f"a{text}a"),))
    answer = ReplyText(reply, Context(api=Api.CHAT, model="gpt-4o", messages=()))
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
    stated = read(_message(Role.SYSTEM, text)).all
    return _milliseconds(lambda _: resolve(stated, False, {}.__getitem__), text, 3)


def _distinct_texts(prompts: list[str]) -> list[str]:
    """Texts of the set size. No long line stands in two of them, though prompts from one source share many."""
    seen: set[str] = set()
    kept = []
    for line in "\n\n".join(prompts).split("\n"):
        if len(line) < SHORTEST_SHARED or line not in seen:
            kept.append(line)
            seen.add(line)
    whole = "\n".join(kept)
    return [whole[at - PROMPT_CHARACTERS : at] for at in range(PROMPT_CHARACTERS, len(whole) + 1, PROMPT_CHARACTERS)]


def _cache_clearers() -> list[Callable[[], None]]:
    """One for each cache that traffic fills. Those without a size hold the lexicons, which are loaded once."""
    modules = [module for name, module in sys.modules.items() if name.startswith("rotgauge.rules")]
    cached = [value for module in modules for value in vars(module).values() if hasattr(value, "cache_clear")]
    memos = [value.clear for value in gc.get_objects() if type(value) is Memo]
    return memos + [value.cache_clear for value in cached if value.cache_info().maxsize]


def _first_readings(texts: list[str], clearers: list[Callable[[], None]], after_others: bool) -> list[float]:
    """The least time for each text. The caches are emptied each time, and may then be filled by the other texts."""
    rounds = []
    for _ in range(ROUNDS):
        times = []
        for at, text in enumerate(texts):
            for clear in clearers:
                clear()
            for other in texts[:at] + texts[at + 1 :] if after_others else ():
                _read(other)
            times.append(_milliseconds(_read, text, 1))
        rounds.append(times)
    return [min(times) for times in zip(*rounds, strict=True)]


def _share_read_again(text: str) -> float:
    """The time to read a prompt whose timestamp has changed, as a share of the time to read it whole."""
    stamped = (f"Current time: 12:{minute:02}:00\n{text}" for minute in range(ROUNDS + 1))
    whole = _milliseconds(_read, f"Current time: 11:00:00\n{text}", ROUNDS)
    return _milliseconds(lambda _: read(_message(Role.SYSTEM, next(stamped))), text, ROUNDS) / whole


def _microseconds(role: Role, text: str) -> float:
    message = _message(role, text)
    return _milliseconds(lambda _: [read(message) for _ in range(100)], text, ROUNDS) * 10


def measure(corpus: Corpus) -> Iterator[Figure]:
    texts = _distinct_texts([record["text"] for record in corpus.lines("prompts")])
    for text in ("Answer in English, in 2 sentences. Odpowiadaj krótko. Отвечай кратко.", *texts):
        _read(text)  # loads the lexicons
    clearers = _cache_clearers()
    for name, after_others in (("new, after other prompts", True), ("new, with empty caches", False)):
        times = _first_readings(texts, clearers, after_others)
        yield Figure(f"20 KB prompt, {name}: median and worst ms", f"{statistics.median(times):.1f}, {max(times):.1f}")
    again = statistics.median(map(_share_read_again, texts))
    yield at_most("20 KB prompt with a new timestamp: share of the time to read it whole", again, 0.25)
    times = [_microseconds(Role.USER, text) for text in SMALL_TALK]
    yield Figure(
        "user message with no instruction: median and worst µs", f"{statistics.median(times):.0f}, {max(times):.0f}"
    )
    for role in (Role.TOOL, Role.ASSISTANT):
        yield Figure(f"2 KB {role.value} message: µs", f"{_microseconds(role, RESULT):.1f}")
    few, many = (_settling(count) for count in (30, 300))
    yield Figure("settling 300 rules on one verb: ms", f"{many:.1f}")
    yield at_most("settling: growth at ten times the rules", many / max(few, 0.1), WORST_GROWTH, ".1f")
    for what, work in (("reading", _read), ("counting", _count)):
        ratio, name = max((_growth(work, piece), name) for name, piece in HOSTILE.items())
        yield at_most(f"{what}: worst growth at ten times the size ({name})", ratio, WORST_GROWTH, ".1f")
