"""Writes the message of a failed `assert_images` or `assert_messages`."""

from collections.abc import Callable
from typing import Any


def explain(noun: str, sent: list[Any], expected: list[Any], known: list[Any], label: Callable[[Any], str]) -> str:
    """Says how two lists differ. `known` is all the items, oldest first, by which a wrong slice is recognised."""
    missing = [item for item in expected if item not in sent]
    extra = [item for item in sent if item not in expected]
    if missing or extra:
        head = f"The model got the wrong {noun}."
    elif len(sent) == len(expected) and all(sent.count(item) == expected.count(item) for item in sent):
        head = f"The model got the right {noun} in the wrong order."
    else:
        head = f"The model got the right {noun}, but not each as often as expected."
    lines = [head, f"  expected: {', '.join(map(label, expected)) or 'none'}"]
    lines.append(f"  got: {', '.join(map(label, sent)) or 'none'}")
    rows = (("missing", missing), ("not expected", extra))
    lines += [f"  {title}: {', '.join(map(label, items))}" for title, items in rows if items]
    count = len(sent)
    if 0 < count < len(known) and expected == known[-count:]:
        # A chat adds the question to its window.
        for n in filter(None, (count, count - 1)):
            if sent == known[:n] + known[len(known) - count + n :]:
                lines.append(f"The agent keeps its oldest {n}. Keep the newest: {noun}[-{n}:], not {noun}[:{n}].")
                break
        if sent == known[-count - 1 : -1]:
            lines.append(f"The slice is off by one. Let it run to the end: {noun}[-{count}:].")
    return "\n".join(lines)
