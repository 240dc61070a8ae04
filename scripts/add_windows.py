"""Adds the context windows of new models to the catalogue's `windows.csv`, from the genai-prices package.

That package takes half a second to import, which every start would pay, so its figures are copied. Listed rows stay.
"""

import csv
import re
from pathlib import Path

from genai_prices.data import providers

from rotgauge.catalogue.facts import spelling

TABLE = Path(__file__).parent.parent / "app/rotgauge/catalogue/data/windows.csv"
# Each provider's name as a maker, and its own current chat models. Providers also resell others'.
MAKERS = {
    "anthropic": ("anthropic", r"claude-[a-z]+-[5-9]"),
    "deepseek": ("deepseek", r"deepseek-(?!v3)"),
    "google": ("google", r"gemini-[3-9]"),
    "moonshotai": ("moonshotai", r"kimi-k[3-9]"),
    "openai": ("openai", r"gpt-(?:5\.[5-9]|[6-9])"),
    "x-ai": ("xai", r"grok-[4-9]\."),
    "zai": ("zhipuai", r"glm-[5-9]"),
}
NOT_CHAT = re.compile(r"tts|transcribe|live|image|embedding")


def main() -> None:
    header, *rows = csv.reader(TABLE.read_text().splitlines())
    listed = {spelling(row[1]) for row in rows}
    # genai-prices gives the whole window, of which OpenAI keeps a fixed part for the reply.
    inputs = {(maker, context): limit for maker, _, context, limit, *_ in rows if limit and limit != context}
    for provider in providers:
        maker, pattern = MAKERS.get(provider.id, ("", "(?!)"))
        for model in provider.models:
            name, window = model.id.lower(), str(model.context_window or "")
            if window and re.match(pattern, name) and not NOT_CHAT.search(name) and spelling(name) not in listed:
                listed.add(spelling(name))
                rows.append([maker, name, window, inputs.get((maker, window), ""), "", ""])
                print(*rows[-1][:4])
    with TABLE.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *sorted(rows, key=lambda row: row[:2])])


if __name__ == "__main__":
    main()
