"""Puts earlier edits back into a request to a model that signs its reasoning over the history.

Before a request leaves, the store gets a row: a hash of the client's history, and the version of the edits that go with
it. A later request holds that history before the reply, so the row is found with no help from the analysis. A thinking
block goes upstream only if its row is found, since any other may have been signed over edits that are not known.

With `skip`, a request waits for the read alone, while the store holds any such conversation. If the store cannot be
written, a request gets its earlier edits and no new one. If it cannot be read, the request gets the edits that this
process remembers, and loses the thinking of the other replies.

This works beside the analysis and not in it, because a shed request needs its earlier edits too.
"""

import threading
from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress

import msgspec
from cachetools import LRUCache
from msgspec import Struct

from rotgauge.catalogue import Catalogue
from rotgauge.engine import Inspection
from rotgauge.model.context import Api
from rotgauge.model.hashing import combine, digest
from rotgauge.model.ports import UnreachableError
from rotgauge.model.record import Remedy, SignedRecord
from rotgauge.model.signed import Delta, Patch, SentVersion, SentVersions, SignedHistory
from rotgauge.settings import Settings
from rotgauge.wire import SignedRequest, UnsafeEdit

STORE_FAILED = "the store could not be read"
NOT_STORED = "the edits that it was signed over are not in the store"
OLD_IMAGE = "cap-images dropped an image that it was signed over"
FAULT = "an internal error stopped the edits from being put back"
_REMEMBERED = 50_000
_REMEMBERED_BYTES = 16 * 1024 * 1024


class Recalled(Struct, frozen=True):
    """A request, with the edits that its earlier replies were signed over."""

    request: SignedRequest
    sent: SentVersion
    """The row of its latest known reply."""
    patches: tuple[Patch, ...]
    history: SignedHistory
    unknown: tuple[int, ...]
    """The later messages that hold thinking."""
    store_failed: bool


class Outgoing(Struct, frozen=True):
    """What goes upstream."""

    body: bytes | None
    """None if the client's own bytes will do."""
    record: SignedRecord
    unsigned: frozenset[int]
    refused: str | None = None
    """Why the remedies' new edits were not made."""


class SignedEdits:
    """Its methods wait for the store, and may run on any thread but the event loop's."""

    def __init__(self, settings: Settings, store: SentVersions) -> None:
        self._settings = settings
        self._catalogue = Catalogue(settings.models)
        self._store = store
        self._lock = threading.Lock()
        self._rows: LRUCache[int, dict[int, SentVersion]] = LRUCache(_REMEMBERED)
        """By history and then by version, without their deltas."""
        self._deltas: LRUCache[int, Delta] = LRUCache(_REMEMBERED_BYTES, _size)
        self._unwritten: deque[SentVersion] = deque(maxlen=_REMEMBERED)

    def may_apply(self, agent: str) -> bool:
        """Answers at once. A conversation that has edits needs them back even after the setting is turned off."""
        return self._store.in_use or self._keeps(agent)

    def recall(self, api: Api, body: bytes, agent: str) -> Recalled | None:
        """None if the request is to be treated like any other."""
        try:
            request = SignedRequest(api, body, agent)
        except UnsafeEdit:
            return None
        with self._lock:
            if not (request.length and self._catalogue.profile(request.model).signs_prefix):
                return None
        replies = request.replies
        histories = [*(reply.history for reply in replies), request.history]
        rows, deltas, store_failed = self._load(histories[-2:])
        if replies and _chain(rows.get(replies[-1].history, {}), deltas) is None:
            rows, deltas, store_failed = self._load(histories)
        if not (rows or self._keeps(agent)):
            return None
        sent, chain, unknown = SentVersion(0, 0, ""), list[Delta](), list[int]()
        for reply in reversed(replies):
            if (found := _chain(rows.get(reply.history, {}), deltas)) is not None:
                (sent,), chain = rows[reply.history].values(), found
                break
            unknown[:0] = reply.thinking
        open_from = replies[-1].end if replies else 0
        history = SignedHistory(
            open_from if self._keeps(agent) and open_from < request.length else None,
            tuple(edit for delta in chain for edit in delta.edits),
            frozenset([*unknown, *(item for delta in chain for item in delta.unsigned)]),
        )
        patches = tuple(patch for delta in chain for patch in delta.patches)
        return Recalled(request, sent, patches, history, tuple(unknown), store_failed)

    def restore(self, recalled: Recalled) -> bytes | None:
        """For a token count, which no reply is signed over."""
        return _outgoing(recalled, Delta(unsigned=recalled.unknown), None).body

    def without_thinking(self, recalled: Recalled) -> Outgoing:
        """The client's request with no edit and no thinking, which is valid whatever was signed."""
        unsigned = frozenset(item for reply in recalled.request.replies for item in reply.thinking)
        record = SignedRecord(thinking_dropped=len(unsigned), reason=FAULT if unsigned else None)
        return Outgoing(recalled.request.encode((), unsigned), record, unsigned, FAULT)

    def commit(self, recalled: Recalled, inspection: Inspection | None) -> Outgoing:
        """Stores the request's row with the remedies' new edits. If that fails, it goes with only the earlier edits."""
        request, parent = recalled.request, recalled.sent.version
        conversation = inspection.conversation if inspection else recalled.sent.conversation
        edited, refused = inspection.body if inspection else None, None
        if inspection and edited and inspection.kept_edits:
            try:
                patches = request.patches(edited, recalled.patches)
                first = min((patch.item for patch in patches), default=request.length)
                voided = {item for reply in request.replies for item in reply.thinking if item > first}
                unsigned = sorted({*recalled.unknown, *(voided - recalled.history.unsigned)})
                delta = Delta(parent, patches, inspection.kept_edits, tuple(unsigned))
                self._write(_row(request.history, conversation, delta))
                return _outgoing(recalled, delta, edited)
            except UnsafeEdit as unsafe:
                refused = str(unsafe)
            except UnreachableError:
                refused = "the edit could not be stored, and this model would need it again"
            # The output format is not signed, and still goes out, unless it needs a note of its own.
            if any(edit.remedy is Remedy.ENFORCE_FORMAT for edit in inspection.kept_edits):
                edited = None
        delta = Delta(parent, unsigned=recalled.unknown)
        row = _row(request.history, conversation, delta)
        try:
            self._write(row)
        except UnreachableError:
            self._remember([row])
            self._unwritten.append(row)
        return msgspec.structs.replace(_outgoing(recalled, delta, edited), refused=refused)

    def _keeps(self, agent: str) -> bool:
        settings = self._settings.for_agent(agent)
        return settings.signed_edits == "keep" and bool(settings.live)

    def _load(self, histories: Collection[int]) -> tuple[dict[int, dict[int, SentVersion]], dict[int, Delta], bool]:
        """The rows of these histories and the deltas that they lead to, from the store and from memory."""
        found, failed = [], True
        with suppress(UnreachableError):
            found, failed = list(self._store.find(histories)), False
        self._remember(found)
        deltas = {row.version: row.delta for row in found if row.delta}
        with self._lock:
            rows = {history: self._rows[history] for history in histories if history in self._rows}
            wanted, seen = [version for versions in rows.values() for version in versions], set[int]()
            while wanted:
                if (version := wanted.pop()) not in seen and (delta := self._deltas.get(version, deltas.get(version))):
                    deltas[version] = delta
                    wanted.append(delta.parent)
                seen.add(version)
        return rows, deltas, failed

    def _write(self, row: SentVersion) -> None:
        with self._lock:
            waiting = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
        try:
            self._store.add([*waiting, row])
        except UnreachableError:
            self._unwritten.extend(waiting)
            raise
        self._remember([row])

    def _remember(self, rows: Iterable[SentVersion]) -> None:
        with self._lock:
            for row in rows:
                bare = msgspec.structs.replace(row, delta=None)
                self._rows[row.history] = self._rows.get(row.history, {}) | {row.version: bare}
                if row.delta and _size(row.delta) < _REMEMBERED_BYTES:
                    self._deltas[row.version] = row.delta


def _size(delta: Delta) -> int:
    return 500 + sum(len(patch.after) + sum(map(len, patch.parts.values())) for patch in delta.patches)


def _row(history: int, conversation: str, delta: Delta) -> SentVersion:
    if not (delta.patches or delta.unsigned):
        return SentVersion(history, delta.parent, conversation)
    content = msgspec.msgpack.encode((delta.parent, delta.patches, delta.unsigned))
    return SentVersion(history, combine(history, digest(content)), conversation, delta)


def _chain(versions: Collection[int], deltas: dict[int, Delta]) -> list[Delta] | None:
    """The deltas of a history's version, oldest first. None if one is missing, or it was sent in several versions."""
    if len(versions) != 1:
        return None
    (version,), chain = versions, []
    while version:
        if version not in deltas:
            return None
        chain.append(deltas[version])
        version = chain[-1].parent
    return chain[::-1]


def _outgoing(recalled: Recalled, delta: Delta, edited: bytes | None) -> Outgoing:
    history = recalled.history
    patches, unsigned = (*recalled.patches, *delta.patches), history.unsigned.union(delta.unsigned)
    why = None
    if recalled.unknown:
        why = STORE_FAILED if recalled.store_failed else NOT_STORED
    elif delta.unsigned:
        why = OLD_IMAGE
    record = SignedRecord(
        restored=len(history.edits),
        tokens=sum(edit.tokens for edit in history.edits),
        thinking_dropped=len(unsigned),
        reason=why,
    )
    body = recalled.request.encode(patches, unsigned, edited) if patches or unsigned or edited else None
    return Outgoing(body, record, unsigned)
