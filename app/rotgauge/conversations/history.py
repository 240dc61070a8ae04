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
from rotgauge.model.log_history import LogStretch

_OPENING_MESSAGES = 6
"""A summary follows at most the few first messages that a client keeps."""


class _Identified(Struct, frozen=True, array_like=True):
    keyed: list[Identity]
    images: list[int]


class History:
    """A request's messages as keys. Positions here count only the messages that have one: no instructions."""

    def __init__(self, context: Context, images_total: int | None = None) -> None:
        self.context = context
        self._messages = context.held + context.messages
        self.keyed: list[Identity] = []
        self.images: list[int] = []
        for stretch in context.stretches:
            part = stretch.packed_fact(_identified)
            self.keyed += part.keyed
            self.images += part.images
        if isinstance(context.stretches[0], LogStretch):  # elsewhere, keeping these would cost too much memory
            self.keys, self.exact = map(b"".join, zip(*[one.fact(_keys_in) for one in context.stretches], strict=True))
        else:
            self.keys, self.exact = _joined(self.keyed)
        self.persona = persona_of(context)
        self.request = combine(digest(self.exact), context.previous_response, images_total, *self.images)

    def __len__(self) -> int:
        return len(self.keyed)

    @cached_property
    def has_replies(self) -> bool:
        return any(from_model(identity.key) for identity in self.keyed)

    @cached_property
    def positions(self) -> dict[bytes, int]:
        """Where each key last stands."""
        return {identity.key: position for position, identity in enumerate(self.keyed)}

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
        for position in range(len(self.keyed) - 1, -1, -1):
            if from_model(self.keyed[position].key):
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
            index, later = len(messages), len(self.keyed) - position
            while index and (later > 0 or not _has_key(messages[index - 1])):
                index -= 1
                later -= _has_key(messages[index])
        return index + (self.context.preamble is not None)


def _has_key(message: Message) -> bool:
    return bool(message.fact(identify).key)


def _joined(keyed: Sequence[Identity]) -> tuple[bytes, bytes]:
    return b"".join([identity.key for identity in keyed]), b"".join([identity.exact for identity in keyed])


def _keys_in(messages: Sequence[Message]) -> tuple[bytes, bytes]:
    return _joined(_identified(messages).keyed)


def _identified(messages: Sequence[Message]) -> _Identified:
    identities = facts_of(messages, identify)
    keyed = [identity for identity in identities if identity.key]
    return _Identified(keyed, [image for identity in identities for image in identity.images])
