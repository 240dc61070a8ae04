"""A prompt for the judge: a fixed task from `tasks/`, which a provider can cache, and then the material.

`python -m bench.judge dump DIR CORPUS` writes the exact prompts for the corpus and for forty model-written support
conversations. With a model's answers in `DIR/answers/`, `python -m bench.judge score DIR CORPUS` replays them through
`--judge-command`. A change to a prompt needs new answers.
"""

import re
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

from msgspec import Struct

from rotgauge.model.hashing import digest

Task = Literal["rules", "conflicts", "reply", "summary"]
MARK = "[rotgauge judge]"
"""Every prompt starts with it, so that one which comes back through the proxy is not judged in turn."""

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}[-/]\d\d[-/]\d\dT?|\d\d?[./]\d\d?[./]\d{4}"
    rf"|{_MONTH} {_DAY},? \d{{4}}|{_DAY} [^\W\d]{{3,12}},? \d{{4}}"
    r"|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day(?=,? (?:\S+ )?\d))"
    r"|(?<!\d)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?"
)
"""What changes in a prompt from one request to the next: a date, a time of day or a UUID."""


class Prompt(Struct, frozen=True):
    """One request to the judge: a task, and the text to do it on."""

    task: Task
    material: str
    ignores_dates: bool = False
    """An answer to the same material with other dates will do."""

    @property
    def instructions(self) -> str:
        return instructions_for(self.task)

    @property
    def text(self) -> str:
        return self.instructions + self.material


@cache
def instructions_for(task: Task) -> str:
    return f"{MARK}\n{files(__package__).joinpath(f'tasks/{task}.txt').read_text(encoding='utf-8')}\n"


def tagged(**parts: str) -> str:
    """Each text that is not empty, between tags of its name."""
    return "\n\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in parts.items() if text)


def clipped(text: str, most: int) -> str:
    """Cuts the middle out of a long text. Mask it first, since half a key matches no pattern."""
    return text if len(text) <= most else f"{text[: most // 2]}\n…\n{text[-most // 2 :]}"


@lru_cache(128)
def undated_digest(text: str) -> int:
    return digest(DATE.sub("", text))


def is_outdated(quote: str, text: str) -> bool:
    """The quote is from an answer about this text with other dates, and holds one of them."""
    return quote not in text and DATE.search(quote) is not None
