"""Rewrites the part of a fix that names a remedy. A fix names one as "(--remedy NAME)" or ", or … --remedy NAME"."""

import re

from rotgauge.model.record import Remedy

ALREADY_REMINDED = (
    "The reminder restates the rules already. Word one that still slips more plainly, enforce it in code, "
    "or shorten the context."
)


def with_flags(fix: str, remedy: Remedy, flags: str | None) -> str:
    """With these flags in place of the remedy's, or without the remedy if there are none.

    None is for `remind` alone, and says that it restated the rules.
    """
    named = f"--remedy {remedy}"
    if named not in fix:
        return fix
    if flags is None:
        return re.sub(rf"[A-Z][^.]*\({named}\)[^.]*\.", ALREADY_REMINDED, fix)
    if flags:
        return re.sub(rf"{named}(?=[).])", flags, fix)
    return re.sub(rf" \({named}\)|, or [^,.]*{named}(?=\.)", "", fix)
