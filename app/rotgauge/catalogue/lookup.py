"""A model's profile and budget, from the data files and the user's tables."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

import msgspec

from rotgauge.catalogue.facts import Facts, facts_about, spelling
from rotgauge.catalogue.prices import Price, price_of
from rotgauge.model.profile import Counting, ImageLimits, Profile
from rotgauge.model.size import Basis, Budget
from rotgauge.settings import SavedBudgets, Settings
from rotgauge.settings.models import ModelOverride

# A client chooses the name, so both the names that are remembered and their length have a bound.
_REMEMBERED = 512
_LONGEST_NAME = 256

_LARGEST_GUESS = 64_000
_GUESS_FOR_UNKNOWN = 32_000


class Catalogue:
    """Gives a model's profile and usable budget, with the user's `[models."GLOB"]` overrides applied."""

    def __init__(self, overrides: Mapping[str, ModelOverride] | None = None) -> None:
        tables = [(glob.lower(), table.model_dump(exclude_none=True)) for glob, table in (overrides or {}).items()]
        # The glob that spells out more of the name is applied later, and so wins.
        self._tables = sorted(tables, key=lambda pair: len(pair[0].replace("*", "").replace("?", "")))
        self._profile = lru_cache(_REMEMBERED)(self._look_up)
        self._own = lru_cache(_REMEMBERED)(self._overrides)
        self._saved = SavedBudgets()

    def profile(self, model: str) -> Profile:
        return self._profile(model[:_LONGEST_NAME])

    def budget(self, model: str, settings: Settings) -> Budget:
        profile = self.profile(model)
        usable, basis = _usable(profile, settings.usable_budget, self._saved.of(profile.name, settings.data_dir))
        return Budget(max(1, min(usable, profile.nominal or usable)), profile.nominal, basis)

    def price(self, model: str, host: str | None, at: float, input_tokens: int) -> Price | None:
        return price_of(model, self._own(model[:_LONGEST_NAME]), host, at, input_tokens)

    def _overrides(self, model: str) -> Facts:
        sent = model.lower()
        names = (sent, sent.rpartition("/")[2], spelling(model))
        own: Facts = {}
        for glob, table in self._tables:
            if any(name == glob or fnmatchcase(name, glob) for name in names):
                own |= table
        return own

    def _look_up(self, model: str) -> Profile:
        own = self._overrides(model)
        if "tool_prompt" in own:
            own.setdefault("forced_tool_prompt", own["tool_prompt"])
        if "image_tokens" in own:
            own["image_tokens"] = {"by": "crops", "tokens": own["image_tokens"]}
        return _profile_of(model, facts_about(own.get("like", model)) | own)


def _profile_of(model: str, facts: Facts) -> Profile:
    profile = msgspec.convert(facts | {"name": ""}, Profile)
    limits = ImageLimits(
        count=facts.get("max_images"),
        bytes_each=facts.get("max_image_bytes"),
        request_bytes=facts.get("max_request_bytes"),
        side=facts.get("max_image_side"),
        many=facts.get("many_images"),
        side_when_many=facts.get("max_image_side_when_many"),
    )
    if profile.maker == "anthropic":
        limits = _claude_limits(limits, profile.nominal)
    return msgspec.structs.replace(profile, name=model, image_limits=limits, counting=msgspec.convert(facts, Counting))


def _claude_limits(limits: ImageLimits, nominal: int | None) -> ImageLimits:
    """Sets Anthropic's limit on images, which depends on the context window that is in use."""
    return msgspec.structs.replace(limits, count=limits.count or (100 if nominal and nominal <= 200_000 else 600))


def _usable(profile: Profile, configured: int | float | None, measured: int | None) -> tuple[int, Basis]:
    for budget in (configured, profile.usable_budget):
        if isinstance(budget, int):
            return budget, Basis.CONFIGURED
        if budget is not None and profile.nominal is not None:
            return round(budget * profile.nominal), Basis.CONFIGURED
    if measured is not None:
        return measured, Basis.MEASURED
    if profile.effective is not None:
        return profile.effective, Basis.PUBLISHED
    if profile.nominal is None:
        return _GUESS_FOR_UNKNOWN, Basis.GUESS
    return min(profile.nominal // 2, _LARGEST_GUESS), Basis.GUESS
