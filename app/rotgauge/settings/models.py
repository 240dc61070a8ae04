"""A `[models."GLOB"]` table, which overrides the built-in catalogue for the matching models."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from rotgauge.model.profile import Rereads, Template, Vocabulary
from rotgauge.settings import values
from rotgauge.settings.section import Section


def _count(value: object) -> object:
    return values.count(value) if isinstance(value, str) else value


Size = Annotated[int, Field(gt=0, strict=True), BeforeValidator(_count)]
SizeOrZero = Annotated[int, Field(ge=0, strict=True), BeforeValidator(_count)]
Bytes = Annotated[int, Field(gt=0, strict=True), BeforeValidator(values.size)]
Usable = Annotated[int | float | None, BeforeValidator(values.budget)]
Dollars = Annotated[float, Field(ge=0, le=1_000_000)]


class ModelOverride(Section):
    """The keys of a `[models."GLOB"]` table. Each docstring is the key's entry in the manual."""

    like: str | None = None
    """The model behind this name, such as `gpt-4o` for an Azure deployment. The other keys apply on top of it."""
    maker: str | None = None
    """Who made it: `openai`, `anthropic`, `google` and so on."""
    nominal: Size | None = None
    """The most input tokens that it accepts."""
    usable_budget: Usable = None
    """Tokens that it uses well, as `60k` or `40%`. An agent's or a global `usable_budget` comes first."""
    sees_images: bool | None = None
    """Whether it accepts images."""
    max_images: Size | None = None
    """The most images in one request."""
    max_image_bytes: Bytes | None = None
    """The largest image, decoded, as `5MB`."""
    max_request_bytes: Bytes | None = None
    """The largest request, as `32MB`."""
    max_image_side: Size | None = None
    """The longest side of an image, in pixels."""
    many_images: Size | None = None
    """Over this many images, `max_image_side_when_many` applies."""
    max_image_side_when_many: Size | None = None
    """The longest side of an image in a request with over `many_images`."""
    image_tokens: Size | None = None
    """A flat price for each image, in place of the provider's formula."""
    vocabulary: Vocabulary | None = None
    """The tiktoken vocabulary that counts its text."""
    text_scale: Annotated[float, Field(ge=0.1, le=10)] | None = None
    """Its own tokens for each token of that vocabulary."""
    symbol_cost: Annotated[float, Field(ge=0, le=2)] | None = None
    """The tokens that it spends beyond that on each line break and punctuation mark."""
    exact_tokens: bool | None = None
    """Whether that vocabulary is its own, so that reported usage should agree closely with the count."""
    template: Template | None = None
    """How its prompt lays out messages, calls and tool definitions."""
    tool_prompt: SizeOrZero | None = None
    """The tokens that the provider adds to a request with tools."""
    forced_tool_prompt: SizeOrZero | None = None
    """The same, when the request forces a call. It follows `tool_prompt` if only that is set."""
    rereads_reasoning: Rereads | None = None
    """Which earlier reasoning it rereads. `tool_loop`: since the user last spoke. `with_tools`: all, given tools."""
    signs_prefix: bool | None = None
    """Whether it signs its reasoning over the whole history, so that an edited history is refused."""
    late_system_role: bool | None = None
    """Whether it follows a system or developer message that comes after the history."""
    caches_at_last_message: bool | None = None
    """Whether its prompt cache is written at the end of the last user or tool message."""
    input_price: Dollars | None = None
    """US dollars for a million input tokens. With `output_price`, it replaces the list prices."""
    output_price: Dollars | None = None
    """The same, for output tokens."""
    cached_price: Dollars | None = None
    """The same, for tokens that are read from the prompt cache. It follows `input_price`."""
    cache_write_price: Dollars | None = None
    """The same, for tokens that are written to it. It follows `input_price`."""

    @model_validator(mode="after")
    def _prices_are_whole(self) -> Self:
        prices = (self.input_price, self.output_price, self.cached_price, self.cache_write_price)
        if None in prices[:2] and any(price is not None for price in prices):
            raise ValueError("a price needs both input_price and output_price")
        return self
