"""The base of every table in the configuration."""

from typing import Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationInfo, field_validator

from rotgauge.settings import values


class Section(BaseModel):
    """A table of settings. It refuses unknown keys, and each field's docstring is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    @field_validator("*", mode="before")
    @classmethod
    def _numbers_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """Any whole number may be `60k` and any share `40%`, unless the field has a reading of its own."""
        field = cls.model_fields[info.field_name or ""]
        types = set(get_args(field.annotation) or [field.annotation]) - {type(None)}
        if isinstance(value, bool) and types in ({int}, {float}):
            raise ValueError("expected a number")
        if not isinstance(value, str) or any(isinstance(mark, BeforeValidator) for mark in field.metadata):
            return value
        if types == {int}:
            return values.count(value)
        if types == {float} and value.rstrip().endswith("%"):
            return values.percentage(value)
        return value
