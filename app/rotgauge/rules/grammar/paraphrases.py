"""Applies `lexicon/paraphrases.toml`, which rewrites roundabout wordings by patterns of tags."""

import re
from collections.abc import Iterator
from functools import cache

from rotgauge.rules.grammar.lexicon import data_file
from rotgauge.rules.grammar.tokens import Token, implied, tags_of


def paraphrased(tokens: tuple[Token, ...]) -> tuple[Token, ...]:
    """The tokens after each paraphrase that matches has rewritten them, in the order of the file."""
    present, lines = tags_of(tokens), ""
    for cue, pattern, result in _paraphrases():
        if cue in present and (match := pattern.fullmatch(lines := lines or "".join(map(_line, tokens)))):
            tokens = tuple(_filled(result, match, tokens))
            present, lines = tags_of(tokens), ""
    return tokens


def _line(token: Token) -> str:
    """A token as the patterns see it: its text in quotes, and its tags, each between spaces."""
    return f' "{token.text.replace(" ", "_")}" {" ".join(token.tags)} \n'


def _filled(result: str, match: re.Match[str], tokens: tuple[Token, ...]) -> Iterator[Token]:
    at = 0
    for part in result.split():
        if not part.isdigit():
            yield implied(tokens[min(at, len(tokens) - 1)], *part.split(":"))
        elif match[int(part)]:
            start, at = (match.string.count("\n", 0, end) for end in match.span(int(part)))
            yield from tokens[start:at]


@cache
def _paraphrases() -> list[tuple[str, re.Pattern[str], str]]:
    data = data_file("paraphrases.toml")

    def token(term: re.Match[str]) -> str:
        names = "|".join([data["sets"].get(name, name) for name in term[2].split("|")])
        return rf"(?:(?{term[1] or '='}.* (?:{names}) ).*+\n)" if names else r"(?:.*+\n)"

    return [
        (own["cue"], re.compile(re.sub("<(!?)([^>]*)>", token, "".join(own["match"].split()))), own["read_as"])
        for own in data["paraphrase"]
    ]
