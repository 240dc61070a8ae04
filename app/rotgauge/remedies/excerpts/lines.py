"""Shortens plain text, and marks each gap with the lines that were left out."""

import re

from rotgauge.remedies.excerpts.choosing import Terms, choose

_LONGEST_ROW = 400
_SHORTEST_ROW = 40
_RECORD_END = re.compile(r"[}\]],\s*|[.;|]\s+")


def shortened(text: str, room: int, terms: Terms, note: str | None = None) -> str:
    """The note stands in the first gap, so that the result still opens and ends as it did."""
    longest = max(min(_LONGEST_ROW, room // 3), _SHORTEST_ROW)
    rows = [row for line in re.findall(r"[^\n]*\n|[^\n]+", text) for row in _rows(line, longest)]
    pieces: list[str] = []
    line, following = 1, 0
    for at in choose(rows, room, terms, longest):
        if left_out := "".join(rows[following:at]):
            ends = left_out.count("\n")
            whole_lines = left_out.endswith("\n") and pieces[-1].endswith("\n")
            what = f"{len(left_out):,} characters"
            if whole_lines:
                what = f"lines {line}-{line + ends - 1}" if ends > 1 else f"line {line}"
            gap = f"[… {what} left out. {note}]" if note else f"[… {what} left out]"
            gap += "\n" if left_out.endswith("\n") else " "
            is_worth_it = len(gap) < len(left_out)
            pieces.append(gap if is_worth_it else left_out)
            line, note = line + ends, None if is_worth_it else note
        pieces.append(rows[at])
        line, following = line + rows[at].endswith("\n"), at + 1
    return "".join(pieces)


def _rows(line: str, longest: int) -> list[str]:
    """A long line is cut between its records, or else between its words."""
    rows = []
    start = 0
    while len(line) - start > longest:
        end = start + longest
        record = _RECORD_END.search(line, start + _SHORTEST_ROW // 2, end)
        end = record.end() if record else max(line.rfind(mark, start + longest // 2, end) for mark in " ,") + 1 or end
        rows.append(line[start:end])
        start = end
    return [*rows, line[start:]]
