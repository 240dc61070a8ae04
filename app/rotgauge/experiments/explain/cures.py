"""Writes the `rotgauge.toml` lines that apply the cures that `explain` found."""

import json
from collections.abc import Sequence
from typing import Any

from rotgauge.experiments.explain.arms import Arm
from rotgauge.model.call import DEFAULT_AGENT
from rotgauge.settings import Settings


def configuration(cures: Sequence[Arm], agent: str, settings: Settings) -> str | None:
    """Returns the TOML, or None if no setting applies any cure. Remedies that are already on stay on."""
    usable = [arm for arm in cures if not (arm.remedy and arm.advice)]
    values: dict[str, Any] = {key: value for arm in usable for key, value in arm.options.items()}
    if added := {arm.remedy for arm in usable if arm.remedy}:
        own = settings.for_agent(agent)
        values = {"remedy": sorted(added | own.live)} | values
        if own.shadow:
            values = values | {"remedy": sorted(added | own.remedy), "shadow": sorted(own.shadow - added)}
    if not values:
        return None
    lines = [f"[agents.{_written(agent)}]"] if agent != DEFAULT_AGENT or agent in settings.agents else []
    for key, value in values.items():
        inner = {f"{key}.{name}": one for name, one in value.items()} if isinstance(value, dict) else {key: value}
        lines += (f"{name} = {_written(one)}" for name, one in inner.items())
    return "\n".join(lines) + "\n"


def _written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
