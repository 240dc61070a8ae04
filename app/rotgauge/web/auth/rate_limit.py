"""Limits how many wrong admin tokens one address may try."""

import hmac
import math
import threading
from hashlib import sha256

MAX_WRONG = 10
WINDOW_SECONDS = 60
MAX_PEERS = 4096


class TooManyGuessesError(Exception):
    """An address must wait `seconds` before it may try another token."""

    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many wrong admin tokens came from this address. Try again in {seconds} s.")
        self.seconds = seconds


class RateLimiter:
    """Counts the distinct wrong tokens from each address in a minute. It is thread-safe."""

    def __init__(self) -> None:
        self._peers: dict[str, tuple[float, set[bytes]]] = {}
        self._lock = threading.Lock()

    def is_right(self, given: bytes, token: bytes, peer: str, now: float) -> bool:
        """Checks a token, or raises if the address is over its limit.

        The right token is then refused too, or guessing could go on.
        """
        with self._lock:
            ends, wrong = self._peers.get(peer, (now, set()))
            if now >= ends:
                self._peers.pop(peer, None)
                ends, wrong = now + WINDOW_SECONDS, set()
            if len(wrong) >= MAX_WRONG:
                raise TooManyGuessesError(math.ceil(ends - now))
            if hmac.compare_digest(given, token):
                return True
            # A script that polls with an old token makes one guess, and locks nobody out.
            wrong.add(sha256(given).digest())
            self._peers[peer] = (ends, wrong)
            if len(self._peers) > MAX_PEERS:
                del self._peers[next(iter(self._peers))]
            return False
