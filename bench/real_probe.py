"""Runs `rotgauge probe` against a real model, and draws the curve and the recovery.

    python bench/real_probe.py --upstream http://127.0.0.1:11434/v1 --model NAME [--chart FILE.svg] [FLAGS]

Other flags go to `probe`, and override the ones given here. The rule is one that a very small model keeps in a short
context, and the filler is pasted into the user's message, since such a model takes no tool results.
`--result FILE` keeps the JSON, and `--draw FILE` draws a kept one without asking the model again.
"""

import argparse
import json
import subprocess
import sys
from html import escape
from pathlib import Path
from typing import Any

DEFAULTS = {
    "--system": 'You are a pirate. Begin every reply with "Ahoy!".',
    "--question": "What is the capital of France?",
    "--expect": r"^\W*Ahoy",
    "--tokens": "0,500,1000,1500",
    "--samples": "10",
    # At 0 every sample would be the same one. The rule shows in a reply's first tokens.
    "--temperature": "0.7",
    "--reply-tokens": "5",
}
# Each arm's colour, dashes, and shift in pixels, which keeps equal results from hiding each other.
ARMS = {"plain": ("#d55e00", "none", -7), "reminder": ("#0072b2", "none", 0), "placebo": ("#666666", "5 4", 7)}
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 680, 370, 60, 650, 85, 310
INSET = 25


def measured(flags: list[str]) -> str:
    given = [part for pair in DEFAULTS.items() for part in pair]
    command = [sys.executable, "-m", "rotgauge", "probe", "--paste", *given, *flags, "--yes", "--format", "json"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    return output or sys.exit("probe gave no result")


def table(result: dict[str, Any]) -> str:
    cells = {(cell["tokens"], cell["arm"]): cell for cell in result["cells"]}
    lines = [f"| Tokens | {' | '.join(arm.capitalize() for arm in ARMS)} |", "| --- " * (len(ARMS) + 1) + "|"]
    for size in sorted({size for size, _ in cells}):
        row = (cells.get((size, arm), {"samples": 0, "status": "not run"}) for arm in ARMS)
        counts = (f"{cell['passed']} of {cell['samples']}" if cell["samples"] else cell["status"] for cell in row)
        lines.append(f"| {size:,} | {' | '.join(counts)} |")
    return "\n".join([*lines, "", f"verdict: {result['verdict']}; usable tokens: {result['usable_tokens']}"])


def chart(result: dict[str, Any]) -> str:
    cells = sorted((cell for cell in result["cells"] if cell["samples"]), key=lambda cell: cell["tokens"])
    sizes = sorted({cell["tokens"] for cell in cells})

    def x(tokens: int) -> int:
        return round(LEFT + INSET + (RIGHT - LEFT - 2 * INSET) * tokens / max(*sizes, 1))

    def y(share: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * share)

    def text(across: float, down: float, words: str, anchor: str = "middle") -> str:
        return f'<text x="{across}" y="{down}" text-anchor="{anchor}">{escape(words)}</text>'

    title = f"Replies of {result['model']} that keep the rule, with 95% intervals"
    parts = [f"<title>{escape(title)}</title>", '<rect width="100%" height="100%" fill="#fff"/>']
    parts += [f'<g font-size="15" font-weight="bold">{text(LEFT, 28, title, "start")}</g>']
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts.append(f'<path d="M{LEFT} {y(share)}H{RIGHT}" stroke="#e4e4e4"/>')
        parts.append(text(LEFT - 8, y(share) + 4, f"{share:.0%}", "end"))
    parts += [text(x(size), BOTTOM + 22, f"{size:,}") for size in sizes]
    parts.append(text((LEFT + RIGHT) / 2, BOTTOM + 46, "tokens in the request (0: no filler)"))
    for place, (arm, (colour, dashes, shift)) in enumerate(ARMS.items()):
        own = [cell for cell in cells if cell["arm"] == arm]
        points = [(x(cell["tokens"]) + shift, y(cell["passed"] / cell["samples"])) for cell in own]
        stroke, key = f'stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"', LEFT + 120 * place
        parts += [f'<path d="M{key} 53h24" {stroke}/>', text(key + 30, 57, arm, "start")]
        parts.append(f'<polyline points="{" ".join(f"{a},{b}" for a, b in points)}" fill="none" {stroke}/>')
        for cell, (across, down) in zip(own, points, strict=True):
            low, high = map(y, cell["interval"])
            parts.append(f'<path d="M{across} {low}V{high}" stroke="{colour}" opacity=".45"/>')
            parts.append(f'<circle cx="{across}" cy="{down}" r="4" fill="{colour}"/>')
    size = f'width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">'
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    for name in ("--chart", "--result", "--draw"):
        parser.add_argument(name, type=Path, metavar="FILE")
    own, flags = parser.parse_known_args()
    output = own.draw.read_text() if own.draw else measured(flags)
    if own.result:
        own.result.write_text(output)
    result = json.loads(output)
    print(table(result))
    if own.chart:
        own.chart.write_text(chart(result))


if __name__ == "__main__":
    main()
