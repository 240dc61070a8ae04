"""Measures token estimates against the usage that providers reported, for single requests and along whole runs."""

import json
from collections.abc import Iterator
from statistics import median

from bench.corpus import Corpus, Figure, api_of, at_least, at_most, request_of
from rotgauge import tokens
from rotgauge.catalogue import Catalogue
from rotgauge.model.conversation import Correction
from rotgauge.model.reply import Reply, Stop, Usage
from rotgauge.wire import Reader

CACHE_BYTES = 64 << 20

Pair = tuple[int, int]
"""An estimate, and what was reported."""


def median_error(pairs: list[Pair]) -> float:
    return median(abs(estimate - reported) / reported for estimate, reported in pairs)


def share_close(pairs: list[Pair]) -> float:
    return sum(abs(estimate - reported) <= max(25, reported / 10) for estimate, reported in pairs) / len(pairs)


def single_requests(corpus: Corpus, host: str) -> list[Pair]:
    reader, catalogue = Reader(CACHE_BYTES), Catalogue()
    pairs = []
    for record in corpus.lines("exchanges"):
        if record["host"] == host and record["input_tokens"] and not record["hidden_input"]:
            context = reader.request(api_of(record), json.dumps(record["request"]).encode())
            counted = tokens.measure(context, catalogue.profile(context.model)).tokens
            pairs.append((counted.estimated, record["input_tokens"]))
    return pairs


def along(run: dict) -> Iterator[tuple[Pair, Pair]]:
    """Each turn after the first, as counted and as corrected by the turns before it."""
    reader, profile, correction = Reader(CACHE_BYTES), Catalogue().profile(run["model"]), Correction()
    for number, usage in enumerate(run.get("usage") or ()):
        reported = usage["input_tokens"]
        context = reader.request(api_of(run), request_of(run, run["messages"][: usage["index"]]).body)
        counted = tokens.measure(context, profile).tokens
        if number and reported:
            yield (counted.estimated, reported), (tokens.corrected(counted, correction, profile).estimated, reported)
        reply = Reply(status=200, stop=Stop.END, usage=Usage(input=reported))
        correction = tokens.learn(correction, counted.estimated, context, reply, profile)


def measure(corpus: Corpus) -> Iterator[Figure]:
    openai, claude = single_requests(corpus, "api.openai.com"), single_requests(corpus, "api.anthropic.com")
    yield at_most(f"OpenAI, {len(openai)} requests: median error", median_error(openai), 0.03, ".1%")
    yield at_least("OpenAI: within 10% or 25 tokens", share_close(openai), 0.8, ".1%")
    yield at_most(f"Claude, {len(claude)} requests: median error", median_error(claude), 0.1, ".1%")
    yield Figure("Claude: within 10% or 25 tokens", f"{share_close(claude):.1%}")

    counted, corrected = map(list, zip(*(turn for run in corpus.runs for turn in along(run)), strict=True))
    before = median_error(counted)
    yield Figure(f"Runs, {len(counted)} turns: median error of the count alone", f"{before:.2%}")
    yield at_most("Runs: median error once corrected by earlier usage", median_error(corrected), before, ".2%")
    yield Figure("Runs: corrected to within 10% or 25 tokens", f"{share_close(corrected):.1%}")
