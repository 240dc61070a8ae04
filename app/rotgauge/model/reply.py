"""A parsed response: the model's messages, why it stopped, and the reported usage."""

from enum import StrEnum

from msgspec import Struct

from rotgauge.model.context import Kind, Message


class Stop(StrEnum):
    """Why a reply ended."""

    END = "end"
    TOOL_CALLS = "tool_calls"
    LENGTH = "length"
    INCOMPLETE = "incomplete"  # the upstream stopped early for another reason, such as a time limit
    REFUSAL = "refusal"
    OVERFLOW = "overflow"  # the upstream refused the context's length
    ERROR = "error"
    BROKEN = "broken"  # no answer, or a stream without its end
    OTHER = "other"


class Usage(Struct, frozen=True):
    """The tokens that the provider reports."""

    input: int | None = None
    """The whole prompt, cached tokens included."""
    cached: int = 0
    output: int | None = None
    cache_written: int = 0
    """The part of `input` that was written to the prompt cache."""
    cache_written_1h: int = 0
    """The part of that which is kept for an hour, at a higher price."""


class Reply(Struct, frozen=True, kw_only=True):
    """The model's answer to one request, or the upstream's error, in the same form for every API."""

    status: int
    stop: Stop
    messages: tuple[Message, ...] = ()
    """The answer as a client would add it to its history: one message, or one for each Responses item."""
    id: str | None = None
    usage: Usage = Usage()
    used_hosted_tools: bool = False
    """Their iterations inflate the usage."""
    provider_edited: bool = False
    """The provider says that it cleared or compacted context."""
    reasoning_dropped: tuple[str, ...] = ()
    """The provider's reason for each block of earlier reasoning that it withheld from the model."""
    pending: bool = False
    """It runs in the background, and the client will fetch it later."""
    error: str | None = None
    stated_tokens: int | None = None
    """The request's size, as an overflow error gives it."""
    stated_limit: int | None = None

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (message.text for message in self.messages)))

    @property
    def tools_called(self) -> tuple[str, ...]:
        return tuple(b.name or "" for message in self.messages for b in message.blocks if b.kind is Kind.TOOL_CALL)

    @property
    def failed(self) -> bool:
        """The client got no whole answer, so the same request again is the same turn."""
        return self.stop in (Stop.OVERFLOW, Stop.ERROR, Stop.BROKEN)
