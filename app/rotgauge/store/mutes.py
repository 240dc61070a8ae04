"""Stores mutes, and keeps a copy in memory for the engine, which asks on every turn."""

import secrets
import threading
import time
from contextlib import suppress

import msgspec
from sqlalchemy import Connection, delete, insert, select

from rotgauge.model.mutes import Mute
from rotgauge.store import deletion
from rotgauge.store.schema import mutes
from rotgauge.text import unicode


class MuteTable:
    """The stored mutes. Another process's change shows at the next `refresh`, which comes about once a second."""

    def __init__(self) -> None:
        self.current: tuple[Mute, ...] = ()
        self._lock = threading.Lock()

    def refresh(self, connection: Connection) -> None:
        with self._lock:  # or a slow read could bring back what a later one found deleted
            found = []
            for text in connection.scalars(select(mutes.c.mute).order_by(mutes.c.added.desc())):
                with suppress(msgspec.MsgspecError):  # a later release may know more codes
                    found.append(msgspec.json.decode(text, type=Mute))
            self.current = tuple(found)

    def add(self, connection: Connection, mute: Mute) -> Mute:
        mute = msgspec.structs.replace(mute, id=secrets.token_hex(8))
        row = {"id": mute.id, "added": time.time(), "mute": unicode.encode_json(mute).decode()}
        with deletion.writing(connection):
            connection.execute(insert(mutes).values(row))
        self.refresh(connection)
        return mute

    def remove(self, connection: Connection, mute_id: str) -> bool:
        with deletion.writing(connection):
            was_there = connection.execute(delete(mutes).where(mutes.c.id == mute_id)).rowcount > 0
        self.refresh(connection)
        return was_there
