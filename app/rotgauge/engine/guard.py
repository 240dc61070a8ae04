"""Runs stages, and catches their faults so that a bug in the analysis never reaches traffic."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, ParamSpec, TypeVar

from rotgauge.conversations import MissingTurnError
from rotgauge.model.gate import gate

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")
ErrorHandler = Callable[[str, BaseException], None]


class Stage(NamedTuple, Generic[S]):
    """A function that changes the turn's state in place."""

    label: str
    """The `stage` label under which its faults are counted in `rotgauge_internal_errors_total`."""
    run: Callable[[S], None]
    required: bool = False
    """Its fault ends the whole step. After a fault in any other stage, the next one runs."""
    prose: bool = False
    """It reads prose, or needs the rules. A skimmed turn goes without it."""


class Guard:
    """Passes a fault to `on_error`. With no handler, the fault is raised."""

    def __init__(self, on_error: ErrorHandler | None) -> None:
        self._on_error = on_error

    def __call__(self, label: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        """Calls one function. The result is None after a fault."""
        if gate.is_closed:
            gate.wait()
        try:
            return step(*args, **kwargs)
        except MissingTurnError:
            raise
        except Exception as error:
            if self._on_error is None:
                raise
            self._on_error(label, error)
            return None

    def run(self, stages: Iterable[Stage[S]], state: S, skim: bool) -> None:
        """Runs the stages in order."""
        for label, run, required, prose in stages:
            if skim and prose:
                continue
            if gate.is_closed:
                gate.wait()
            try:
                run(state)
            except Exception as error:
                if required or self._on_error is None:
                    raise
                self._on_error(label, error)
