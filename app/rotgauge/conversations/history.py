"""One request's history, reduced to the keys by which it is compared with earlier turns."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from msgspec import Struct

from rotgauge.conversations.identity import KEY_BYTES, Identity, from_model, identify, split
from rotgauge.conversations.phrases import pattern
from rotgauge.conversations.prompt_identity import persona_of
from rotgauge.conversations.step_log import step_log_of
from rotgauge.conversations.summaries import speaks_of_summary
from rotgauge.model.assembly import StepLog
from rotgauge.model.context import Context, Message, facts_of
from rotgauge.model.hashing import combine, digest
from rotgauge.model.joined import Joined

_OPENING_MESSAGES = 6
"""A summary follows at most the few first messages that a client keeps."""


class _Identified(Struct, frozen=True, array_like=True):
    """The identities of a stretch's messages that have a key, field by field."""

    keys: bytes
    exact: bytes
    weights: bytes
    own_images: dict[int, tuple[int, ...]]
    images: list[int]
    """Of all its messages."""

    def identities(self) -> list[Identity]:
        images = [self.own_images.get(at, ()) for at in range(len(self.weights))]
        return list(map(Identity, split(self.keys), split(self.exact), self.weights, images))


class History:
    """A request's messages as keys. Positions here count only the messages that have one: no instructions."""

    def __init__(self, context: Context, images_total: int | None = None) -> None:
        self.context = context
        self._messages = context.history
        parts = [stretch.packed_fact(_identified) for stretch in context.stretches]
        self.keyed = Joined([len(part.weights) for part in parts], lambda number: parts[number].identities())
        self.keys, self.exact = b"".join([part.keys for part in parts]), b"".join([part.exact for part in parts])
        self.images = [image for part in parts for image in part.images]
        self.persona = persona_of(context)
        self.request = combine(digest(self.exact), context.previous_response, images_total, *self.images)

    def __len__(self) -> int:
        return len(self.keys) // KEY_BYTES

    @cached_property
    def has_replies(self) -> bool:
        return any(from_model(self.key_at(position)) for position in range(len(self)))

    @cached_property
    def positions(self) -> dict[bytes, int]:
        """Where each key last stands."""
        return {key: position for position, key in enumerate(split(self.keys))}

    @cached_property
    def messages(self) -> list[Message]:
        return list(filter(_has_key, self._messages))

    @cached_property
    def summary_carriers(self) -> list[Message]:
        return [message for message in self.opening(_OPENING_MESSAGES) if message.fact(speaks_of_summary)]

    @cached_property
    def asks_for_summary(self) -> bool:
        asking = (self.context.preamble, *self._messages[:1], *self._messages[-1:])
        return any(message.fact(speaks_of_summary) for message in asking if message)

    @property
    def asks_about_itself(self) -> bool:
        """It looks like a side request, for a summary or a title."""
        last = self._messages[-1].text[-600:] if self._messages else ""
        return self.asks_for_summary or bool(pattern(r"\b%(whole_chat)s\b").search(last))

    @cached_property
    def step_log(self) -> StepLog | None:
        return None if self.has_replies else step_log_of(self.messages)

    def key_at(self, position: int) -> bytes:
        return self.keys[position * KEY_BYTES : (position + 1) * KEY_BYTES]

    def opening(self, count: int) -> list[Message]:
        """`messages[:count]`, without a pass over the rest."""
        return list(islice(filter(_has_key, self._messages), count))

    def lacks(self, keys: bytes) -> list[bytes]:
        """Those of an earlier request's keys that are nowhere in this one."""
        return [key for key in split(keys) if key not in self.positions]

    def exact_hash(self, length: int) -> int:
        return digest(self.exact[: length * KEY_BYTES])

    def replies(self, most: int) -> list[tuple[int, int]]:
        """Where the latest replies start and end, newest first. On Responses, one reply is several items."""
        spans: list[tuple[int, int]] = []
        end = None
        for position in range(len(self) - 1, -1, -1):
            if from_model(self.key_at(position)):
                end = end or position + 1
            elif end:
                spans.append((position + 1, end))
                end = None
                if len(spans) == most:
                    break
        return spans

    def entry_index(self, position: int) -> int:
        """The index in a turn's entries that follows the first `position` keyed messages."""
        messages = self._messages
        if position == 0:
            index = next((index for index, message in enumerate(messages) if _has_key(message)), 0)
        else:
            index, later = len(messages), len(self) - position
            while index and (later > 0 or not _has_key(messages[index - 1])):
                index -= 1
                later -= _has_key(messages[index])
        return index + (self.context.preamble is not None)


def _has_key(message: Message) -> bool:
    return bool(message.fact(identify).key)


def _identified(messages: Sequence[Message]) -> _Identified:
    identities = facts_of(messages, identify)
    keyed = [identity for identity in identities if identity.key]
    return _Identified(
        b"".join([identity.key for identity in keyed]),
        b"".join([identity.exact for identity in keyed]),
        bytes([identity.weight for identity in keyed]),
        {at: identity.images for at, identity in enumerate(keyed) if identity.images},
        [image for identity in identities for image in identity.images],
    )
