"""The one boundary at which a fault in a stage is caught."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
ErrorHandler = Callable[[str, BaseException], None]


class Guard:
    """Runs a step. A fault goes to `on_error`, and the result is then None. With no handler, it is raised."""

    def __init__(self, on_error: ErrorHandler | None) -> None:
        self._on_error = on_error

    def __call__(self, stage: str, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return step(*args, **kwargs)
        except Exception as error:
            if self._on_error is None:
                raise
            self._on_error(stage, error)
            return None
