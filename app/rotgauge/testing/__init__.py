"""A pytest fixture: the real proxy, with a scripted model behind it.

Pytest loads this file in every run on the machine, so the rest is imported when a test first uses it.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from rotgauge.scripted import Say, ToolCall
    from rotgauge.testing.proxy import ScriptedProxy

__all__ = ["Say", "ScriptedProxy", "ToolCall", "rotgauge_proxy"]

_HOMES = {"Say": "rotgauge.scripted", "ToolCall": "rotgauge.scripted", "ScriptedProxy": "rotgauge.testing.proxy"}


@pytest.fixture
def rotgauge_proxy() -> Iterator["ScriptedProxy"]:
    """rotgauge with a scripted model behind it. Point the client at its `base_url`."""
    from rotgauge.testing.proxy import ScriptedProxy

    with ScriptedProxy() as proxy:
        yield proxy


def __getattr__(name: str) -> object:
    # No `__dir__` lists these: pytest reads every name that a plugin lists, and that would import them.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
