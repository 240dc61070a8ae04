"""Runs a child process as a shell would: on the same terminal, with the same descriptors and signals."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from types import FrameType

NOT_RUNNABLE = 126
NOT_FOUND = 127

_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_KEYS = ("SIGINT", "SIGQUIT")


class StartError(Exception):
    """The command could not be started. `status` is the exit status that a shell would give."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def wait_for(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Runs the command, and returns its exit status, or 128 + N if signal N ended it."""
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: FrameType | None) -> None:
        if child is None:
            early.append(number)
        # The terminal sends Ctrl-C to the child too, and many agents take a second one for "quit".
        elif not (signal.Signals(number).name in _FROM_KEYS and _shares_the_keyboard()):
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays so for the child.
    before = {n: signal.signal(n, pass_on) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN}
    try:
        child = _start(command, environment)
        for number in early:
            child.send_signal(number)
        status = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return 128 - status if status < 0 else status


def _start(command: Sequence[str], environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    try:
        # Only descriptors that we inherited are inheritable, such as a shell's <(…).
        return subprocess.Popen(command, executable=shutil.which(command[0]), env=environment, close_fds=False)
    except FileNotFoundError:
        if shutil.which(command[0]):
            raise StartError(f"cannot run {command[0]}: its interpreter is missing.", NOT_FOUND) from None
        hint = " Give the command and its arguments as separate words." if " " in command[0] else ""
        raise StartError(f"{command[0]}: no such command.{hint}", NOT_FOUND) from None
    except OSError as error:
        raise StartError(f"cannot run {command[0]}: {error.strerror}.", NOT_RUNNABLE) from None


def _shares_the_keyboard() -> bool:
    if os.name == "nt":
        return True
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
