"""Gives the engine access to the store, whether or not the database is open at the moment."""

from collections.abc import Collection, Container, Mapping

from rotgauge.model.conversation import Conversation
from rotgauge.model.originals import UNKEPT
from rotgauge.model.ports import UnreachableError, Versioned
from rotgauge.store.pools import Access
from rotgauge.store.sharing import SharedStates


class OriginalsAdapter:
    """Saves a tool result before trim shortens it. If saving fails, the result stays whole."""

    def __init__(self, access: Access, deleted: Container[str]) -> None:
        self._access = access
        self._deleted = deleted

    def handle(self, text: str) -> str:
        pools = self._access.pools
        return (pools.originals if pools else UNKEPT).handle(text)

    def keep(self, conversation: str, texts: Mapping[str, str]) -> Collection[str]:
        pools = self._access.pools
        # The database may have opened since a handle was made, and that stand-in must never be given out.
        if pools is None or conversation in self._deleted or UNKEPT.handle("") in texts:
            return ()
        return pools.originals.keep(conversation, texts)


class SharedStateAdapter:
    """Reads and writes shared conversation state. Raises `UnreachableError` while the database is closed."""

    def __init__(self, access: Access, deleted: Container[str]) -> None:
        self._access = access
        self._deleted = deleted

    def find(self, marks: Collection[int]) -> list[Versioned]:
        return self._states().find(marks)

    def load(self, conversation_id: str) -> Versioned | None:
        return self._states().load(conversation_id)

    def swap(self, conversation: Conversation, at: float, replaces: bytes | None) -> bytes | None:
        if conversation.id in self._deleted:
            raise UnreachableError
        return self._states().swap(conversation, at, replaces)

    def report_backlog(self, process: str, oldest: Mapping[int, float], at: float) -> None:
        self._states().report_backlog(process, oldest, at)

    def backlogs(self, except_of: str, since: float) -> list[dict[int, float]]:
        return self._states().backlogs(except_of, since)

    def _states(self) -> SharedStates:
        if (pools := self._access.pools) is None:
            raise UnreachableError
        return pools.shared
