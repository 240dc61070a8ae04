"""The store's exceptions. Their text never holds a password or a statement's values."""


class StoreError(Exception):
    """The store cannot be opened, read or written."""


class QueueFullError(StoreError):
    """Turns came faster than they could be written, and a turn or its bodies were dropped."""


class BadCursorError(ValueError):
    """A pagination cursor that the store did not issue."""


def cause_of(error: BaseException) -> str:
    """The driver's or the system's own words, without the statement that SQLAlchemy adds."""
    cause = getattr(error, "orig", error)
    text = (cause.strerror if isinstance(cause, OSError) else None) or str(cause)
    # PostgreSQL's further lines quote the statement and the row.
    return " ".join(text.partition("\n")[0].split()).rstrip(".")
