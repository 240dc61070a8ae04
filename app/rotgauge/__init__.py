"""An OpenAI-compatible proxy that says why a long agent run went wrong, and since which turn."""

# Every command and every pytest run imports this file, so it imports nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from rotgauge.inspector import Inspector, inspect
del TYPE_CHECKING

__all__ = ["Inspector", "inspect"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rotgauge import inspector

    return getattr(inspector, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
