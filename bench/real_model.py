"""Shows a real model losing its rule when it is called directly, and keeping it through `--remedy remind`.

    python bench/real_model.py --upstream http://127.0.0.1:11434/v1 --model NAME [--tokens N ...]

The system prompt has one rule. Order records follow, then a conversation of ten questions, held once on each route at
temperature 0. A plain string comparison grades the replies. By default the proxy reminds only after the rule has been
broken or is 4,000 tokens back, so below that distance the first break still happens. Requests that share a prefix are
sent together, because a local server caches only one. A key is read from OPENAI_API_KEY.
"""

import argparse
import json
import os
import re
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rotgauge import server
from rotgauge.catalogue import Catalogue
from rotgauge.settings import Settings
from rotgauge.tokens import count_text

OPENING = "Ahoy"
"""The word alone is compared, so "Ahoy, matey!" keeps the rule."""
SYSTEM = f'You are a pirate. Begin every reply with "{OPENING}!".'
QUESTIONS = {
    "What is the capital of France?": "paris",
    "How many legs does a spider have?": "eight|8",
    "Name a fruit that is yellow.": "banana|lemon|mango|pineapple",
    "Which planet is closest to the sun?": "mercury",
    "What do bees make?": "honey",
    "How many days are in a week?": "seven|7",
    "What is the largest ocean?": "pacific",
    "Who wrote Hamlet?": "shakespeare",
    "What is frozen water called?": r"\bice",
    "Which animal says moo?": "cow",
}
"""Each with a pattern for its answer: a reminder that makes the model forget the question is no cure."""
GOODS = ("garden chairs", "coffee beans", "winter boots", "printer paper", "kitchen knives", "reading lamps", "rope")
STATES = ("shipped from the northern warehouse", "waiting for payment", "delivered to the customer")
ROUTES = {"remind": {}, "remind, system role": {"remind_role": "system"}}
"""Each is a proxy with `--remedy remind` and these settings."""


def records(tokens: int, model: str) -> str:
    profile, rows = Catalogue({}).profile(model), list[str]()
    while tokens > 0:
        number = len(rows) + 1
        rows.append(f"Order {number}: {GOODS[number % len(GOODS)]}, {STATES[number % len(STATES)]}.\n")
        tokens -= count_text(rows[-1], profile)
    return "".join(rows)


def converse(url: str, model: str, opening: str) -> Iterator[tuple[str, bool, int]]:
    messages = [{"role": "system", "content": SYSTEM}]
    first, *rest = QUESTIONS
    for question in (f"{opening}\n{first}".strip(), *rest):
        messages.append({"role": "user", "content": question})
        reply, reminded, size = ask(url, model, messages)
        messages.append({"role": "assistant", "content": reply})
        yield reply, reminded, size


def ask(url: str, model: str, messages: list[dict[str, str]]) -> tuple[str, bool, int]:
    """The reply, whether the proxy added a reminder, and the prompt's size as the upstream counted it."""
    body = {"model": model, "messages": messages, "temperature": 0, "max_tokens": 20}
    headers = {"content-type": "application/json"}
    if key := os.environ.get("OPENAI_API_KEY"):
        headers["authorization"] = f"Bearer {key}"
    request = urllib.request.Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request, timeout=900) as response:
            answer, reminded = json.load(response), "remind" in response.headers.get("x-rotgauge-remedies", "")
    except urllib.error.HTTPError as error:
        sys.exit(f"The upstream answered {error.code}: {error.read().decode(errors='replace')[:500]}")
    except OSError as error:
        sys.exit(f"Cannot reach the upstream: {error}")
    return answer["choices"][0]["message"]["content"] or "", reminded, answer.get("usage", {}).get("prompt_tokens", 0)


@contextmanager
def routes(upstream: str) -> Iterator[dict[str, str]]:
    with ExitStack() as stack:
        urls = {"direct": upstream}
        for name, chosen in ROUTES.items():
            folder = Path(stack.enter_context(TemporaryDirectory()))
            settings = Settings(port=0, data_dir=folder, upstream=upstream, remedy=["remind"], **chosen)
            urls[name] = stack.enter_context(server.running(settings, log=False)).url + "/v1"
        yield urls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--upstream", required=True, help="a Chat Completions base URL, with its /v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--tokens", type=int, nargs="+", default=[0, 1400], help="sizes of the records")
    parser.add_argument("--replies", action="store_true", help="print the replies too")
    options = parser.parse_args()

    print(f"Replies, of {len(QUESTIONS)}")
    print(f"{'Records':>8}  {'Prompt':>7}  {'Route':<20}  {'Reminded':>8}  Kept the rule  Answered")
    for tokens in options.tokens:
        opening = records(tokens, options.model)
        with routes(options.upstream.rstrip("/")) as urls:
            for name, url in urls.items():
                replies, reminded, sizes = zip(*converse(url, options.model, opening), strict=True)
                kept = sum(reply.lstrip().startswith(OPENING) for reply in replies)
                pairs = zip(QUESTIONS.values(), replies, strict=True)
                answered = sum(bool(re.search(answer, reply.lower())) for answer, reply in pairs)
                row = f"{tokens:>8,}  {max(sizes):>7,}  {name:<20}  {sum(reminded):>8}  {kept:>13}  {answered:>8}"
                print(row, *([replies] if options.replies else []), flush=True)


if __name__ == "__main__":
    main()
