"""One agent of the demo, with the model that answers it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rotgauge.cli.demo.client import Client
from rotgauge.scripted import Received, Say


@dataclass(frozen=True)
class Scene:
    """A demo agent, and the scripted model that answers it."""

    agent: str
    story: str
    """What the agent does, in a few words."""
    run: Callable[[Client], Iterator[str]]
    """Runs the agent, and yields a line of transcript after each reply that is worth showing."""
    model: Callable[[Received], Say | None]
    """The scripted model's reply to a request, or None if the request is another agent's."""
