"""The parts of one request that the assembly checks share: its newest input, the user's question, its instructions."""

from functools import cached_property

from rotgauge.catalogue.clients import passages, user_speaks
from rotgauge.conversations.documents import question_in
from rotgauge.conversations.identity import identify, split
from rotgauge.conversations.images.inputs import input_start
from rotgauge.conversations.linker import Link
from rotgauge.conversations.matching import Bond
from rotgauge.conversations.phrases import word_hashes
from rotgauge.model.assembly import Assembly
from rotgauge.model.compaction import Manner
from rotgauge.model.context import Kind, Message, Role, found_in
from rotgauge.model.hashing import digest
from rotgauge.model.rules import Origin
from rotgauge.model.size import stretches_of
from rotgauge.model.turn import Turn
from rotgauge.wire.in_effect import CLEARED_BY_USER


class Request:
    """One request beside the previous turn's record. Indexes here are those of the turn's entries."""

    def __init__(self, link: Link, turn: Turn) -> None:
        self.link, self.turn, self.history, self.entries = link, turn, link.history, turn.entries
        self.before = turn.previous.assembly if turn.previous else Assembly()
        self.input_start = input_start(self.entries, len(self.entries))
        self.inputs = list(enumerate((entry.message for entry in self.entries[self.input_start :]), self.input_start))
        """The messages after the last reply."""
        self.ends_on_results = any(b.kind is Kind.TOOL_RESULT for _, message in self.inputs for b in message.blocks)
        spoken = [(at, message.fact(identify).key) for at, message in self.inputs if user_speaks(message)]
        if len(spoken) > 1 and turn.previous and turn.previous.keys.endswith(spoken[-1][1]):
            spoken.pop()  # a note that closes every request
        self.question_at = spoken[-1][0] if spoken else None
        in_loop = turn.previous is not None and (self.ends_on_results or self._resumes_after_summary)
        self.is_new_request = self.question_at is not None and not in_loop
        self.question = ""
        """The user's words in the newest input, without documents. Empty inside a tool loop."""
        self.task, self.words = self.before.task, self.before.question
        if self.question_at is not None and self.is_new_request:
            message = self.entries[self.question_at].message
            self.question = question_in(message)
            self.task, self.words = int.from_bytes(message.fact(identify).key) >> 1, word_hashes(self.question)

    @cached_property
    def sent(self) -> list[bytes]:
        """The keys of the previous request's messages."""
        return split(self.turn.previous.keys) if self.turn.previous else []

    @cached_property
    def instructions(self) -> list[tuple[int, int]]:
        """The index and the hash of each system or developer message."""
        return found_in(stretches_of(self.entries), _instruction_hash)

    @property
    def prompt_copies(self) -> int:
        return sum(text == self.instructions[0][1] for _, text in self.instructions)

    @property
    def repeats(self) -> int:
        """How often this same request has been answered before."""
        found, bond = self.link.found, self.link.bond
        if found is None or bond not in (Bond.REPEAT, Bond.RETRY):
            return 0
        return found.last.assembly.repeats + (bond is Bond.REPEAT and found.last.answered is True)

    @property
    def was_summarised(self) -> bool:
        compaction = self.turn.compaction
        return compaction is not None and compaction.manner in (Manner.SUMMARY, Manner.PROVIDER)

    @property
    def is_from_known_client(self) -> bool:
        """Coding clients fork their history for side requests, which looks like a window that froze."""
        prompts = (passages(self.entries[at].message) for at, _ in self.instructions[:1])
        return any(passage.origin is Origin.CLIENT for prompt in prompts for passage in prompt)

    def entry_at(self, position: int) -> int:
        """The index of the message whose key stands at `position` in the history."""
        return self.history.entry_index(position + 1) - 1

    @property
    def _resumes_after_summary(self) -> bool:
        return self.was_summarised and self.turn.previous is not None and self.turn.previous.awaits_results


def _instruction_hash(message: Message) -> int | None:
    is_instruction = message.role in (Role.SYSTEM, Role.DEVELOPER) and message.text.strip()
    is_for_one_turn = any(block.name == CLEARED_BY_USER for block in message.blocks)
    return digest(message.text) if is_instruction and not is_for_one_turn else None
