"""Removes the ANSI escape codes from text that was written for a terminal."""

import re

_CODE = re.compile(r"\x1b\[[0-9;]{0,40}[A-Za-z]")


def strip_ansi(text: str) -> str:
    return _CODE.sub("", text)
