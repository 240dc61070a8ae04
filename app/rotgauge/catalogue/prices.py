"""Finds a model's prices: in the user's `[models."GLOB"]` tables, or in the list that genai-prices ships with.

The library takes a tenth of a second to import, so it is loaded for the first turn that reports usage. Its updater is
never started, and nothing is fetched.
"""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from rotgauge.catalogue.facts import Facts, spelling
from rotgauge.model.reply import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_REMEMBERED = 512
_LONGEST_NAME = 256
_MILLION = 1_000_000
_LAST_TIME = 2**35
# Ollama's `:8b`, OpenRouter's `:free` and a fine-tune's `ft:` are not billed as the maker's model. Bedrock's `:0` is.
_TAGGED = re.compile(r":(?!\d+$)")


class Price(Struct, frozen=True, kw_only=True):
    """US dollars for a million tokens of each kind."""

    input: float
    output: float
    cached: float
    cache_write: float
    cache_write_1h: float

    def of_input(self, usage: Usage) -> float:
        plain = max((usage.input or 0) - usage.cached - usage.cache_written, 0)
        writes = (usage.cache_written - usage.cache_written_1h) * self.cache_write
        writes += usage.cache_written_1h * self.cache_write_1h
        return (plain * self.input + usage.cached * self.cached + writes) / _MILLION

    def of_output(self, usage: Usage) -> float:
        return (usage.output or 0) * self.output / _MILLION

    def of_cached(self, tokens: float) -> float:
        return tokens * self.cached / _MILLION


def price_of(model: str, own: Facts, host: str | None, at: float, input_tokens: int) -> Price | None:
    """The prices for a request of this size, sent to this host at this time. `own` is the user's table."""
    if "input_price" in own:
        own = {"cached_price": own["input_price"], "cache_write_price": own["input_price"]} | own
        write = own["cache_write_price"]
        return Price(
            input=own["input_price"],
            output=own["output_price"],
            cached=own["cached_price"],
            cache_write=write,
            cache_write_1h=write,
        )
    listed = _listed(own.get("like", model)[:_LONGEST_NAME].lower(), host)
    if listed is None:
        return None
    # An attribute that is not set would be looked up in the library's registry, which is slow.
    rates = vars(listed.get_prices(datetime.fromtimestamp(min(max(at, 0), _LAST_TIME), UTC)))

    def rate(name: str, default: float) -> float:
        price = rates.get(f"{name}_mtok")
        if price is None:
            return default
        # Past the start of a tier, the whole request is billed at that tier's price.
        reached = [tier.price for tier in getattr(price, "tiers", ()) if input_tokens > tier.start]
        return float(reached[-1] if reached else getattr(price, "base", price))

    if rates and rates.get("input_mtok") is None:  # it is billed by another unit, such as seconds of audio
        return None
    plain = rate("input", 0)
    write = rate("cache_write_5m", rate("cache_write", plain))
    return Price(
        input=plain,
        output=rate("output", 0),
        cached=rate("cache_read", plain),
        cache_write=write,
        cache_write_1h=rate("cache_write_1h", write),
    )


@lru_cache(_REMEMBERED)
def _listed(model: str, host: str | None) -> "ModelInfo | None":
    """The host's own entry for the model, or else its maker's."""
    from genai_prices.data import providers

    # The library's own search remembers every name that it was ever asked about, and clients choose these.
    hosts = [provider for provider in providers if host and re.match(provider.api_pattern, f"https://{host}")]
    candidates = [(provider, model) for provider in hosts]
    for name in () if _TAGGED.search(model) else (model, model.rpartition("/")[2], spelling(model)):
        candidates += [(maker, name) for maker in providers if maker.model_match and maker.model_match.is_match(name)]
    return next(filter(None, (seller.find_model(name, all_providers=providers) for seller, name in candidates)), None)
