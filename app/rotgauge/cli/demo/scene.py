"""One agent of the demo, with the model that answers it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rotgauge.cli.demo.client import Client
from rotgauge.scripted import Received, Say


@dataclass(frozen=True)
class Scene:
    agent: str
    story: str
    run: Callable[[Client], Iterator[str]]
    """The agent. After each answer to its user, it yields a line of transcript."""
    model: Callable[[Received], Say | None]
    """Answers from the request alone; None if the request is not this agent's."""
