"""A `[tools.NAME]` table: what a tool does, and which of its arguments hold the command, path or text."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rotgauge.settings import values
from rotgauge.settings.section import Section

ToolKind = Literal["shell", "read", "create", "edit", "delete", "patch", "javascript", "other"]
_Argument = Annotated[str, Field(min_length=1)] | None

_ARGUMENTS_OF: dict[ToolKind, set[str]] = {
    "shell": {"command", "directory", "reports_failure"},
    "read": {"path"},
    "create": {"path", "text"},
    "edit": {"path", "text", "old", "patch"},
    "delete": {"path"},
    "patch": {"path", "patch"},
    "javascript": {"command"},
    "other": set(),
}


class ToolSettings(Section):
    """The keys of a `[tools.NAME]` table. Each docstring is the key's entry in the manual."""

    kind: Annotated[ToolKind, BeforeValidator(values.word)]
    """What the tool does. With `other`, it runs no command and touches no file, whatever its name suggests."""
    command: _Argument = None
    """The argument that holds the command or script. This key and the next five default to the usual names."""
    directory: _Argument = None
    """The argument that holds the folder in which the command runs."""
    path: _Argument = None
    """The argument that holds the file's path."""
    text: _Argument = None
    """The argument that holds the file's content, or an edit's new text."""
    old: _Argument = None
    """The argument that holds the text that an edit replaces."""
    patch: _Argument = None
    """The argument that holds a patch or a diff."""
    reports_failure: bool = False
    """Whether a failed command always has an error flag or an exit code, so that a result with neither is a success."""

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> Self:
        if unused := sorted(self.model_fields_set - {"kind"} - _ARGUMENTS_OF[self.kind]):
            raise ValueError(f"a tool of kind {self.kind!r} has no {unused[0]!r}")
        return self
