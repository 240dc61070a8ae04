"""A `[[mute]]` table: a finding or a rule that should not raise an alarm, and why."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, StringConstraints, field_validator, model_validator

from rotgauge.model.findings import Code
from rotgauge.model.mutes import Mute
from rotgauge.settings import values
from rotgauge.settings.section import Section

_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)] | None


class MuteSettings(Section):
    """The keys of a `[[mute]]` table. Each docstring is the key's entry in the manual."""

    code: Annotated[Code, BeforeValidator(values.word)]
    """The finding's code. To mute a rule, `rule-broken`."""
    agent: _Text = None
    """Only this agent's findings. By default, every agent's."""
    quote: _Text = None
    """Only findings with this in their evidence, such as a few words of a rule. Case and spacing do not matter."""
    rule: _Text = None
    """With `rule-broken`, only the rule with this id, or the declared rule with this name."""
    reason: _Text = None
    """Why it is muted. It is shown beside the finding."""
    until: datetime | None = None
    """When the mute ends: a time, or a date, which counts whole. In UTC, unless it has an offset."""

    @field_validator("until", mode="before")
    @classmethod
    def _moment(cls, value: Any) -> datetime | None:
        if isinstance(value, str):
            try:
                value = (date if len(value.strip()) <= len("2030-12-31") else datetime).fromisoformat(value.strip())
            except ValueError:
                raise ValueError("expected a date or a time, as 2030-12-31 or 2030-12-31T18:00") from None
        if isinstance(value, datetime):
            return value if value.tzinfo else value.replace(tzinfo=UTC)
        if isinstance(value, date):
            return datetime.combine(value, time(23, 59, 59), UTC)
        if value is not None:
            raise ValueError("expected a date or a time, as 2030-12-31 or 2030-12-31T18:00")
        return None

    @model_validator(mode="after")
    def _rule_fits_the_code(self) -> Self:
        if self.rule and self.code is not Code.RULE_BROKEN:
            raise ValueError("`rule` goes only with the code rule-broken")
        return self

    def as_mute(self) -> Mute:
        return Mute(**self.model_dump(exclude={"until"}), until=self.until.timestamp() if self.until else None)


def as_tables(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        raise ValueError("write each mute as a table of the settings file, under [[mute]] with two brackets")
    return value
