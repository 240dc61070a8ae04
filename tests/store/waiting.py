import time

PATIENCE = 15
"""Seconds after which a test gives up. No passing test waits this long."""


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return value
