"""Settings that Python code gives as keywords."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rotgauge.settings.errors import SettingsError, dotted, explain
from rotgauge.settings.keys import KeyPath
from rotgauge.settings.loading import load
from rotgauge.settings.schema import Settings

Vet = Callable[[Settings], Iterable[tuple[KeyPath, str]]]


def from_keywords(keywords: Mapping[str, Any], config: str | os.PathLike[str] | None, vet: Vet) -> Settings:
    """With no `config`, no file and no variable is read, so a test gives the same result on every machine."""
    try:
        settings = Settings(**keywords)
        if config is not None:
            return load(keywords, Path(config), vet=vet)
    except ValidationError as invalid:
        raise ValueError("\n".join(explain(error, dotted) for error in invalid.errors())) from None
    except SettingsError as error:
        raise ValueError(str(error)) from None
    faults = [f"{dotted(path)}: {why}" for path, why in vet(settings)]
    if settings.judge_url and not (settings.judge_model or settings.judge_command):
        faults.append("judge_url: the judge needs a model too. Set judge_model.")
    if faults:
        raise ValueError("\n".join(faults))
    return settings
