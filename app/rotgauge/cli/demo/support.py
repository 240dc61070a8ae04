"""A support agent whose system prompt is joined from two templates that ask for different languages."""

import re
from collections.abc import Iterator
from typing import Any

from rotgauge.cli.demo.client import Client
from rotgauge.cli.demo.scene import Scene
from rotgauge.model.context import Api
from rotgauge.scripted import Received, Say, history_items

BASE = (
    "You are the support assistant of a shop that sells bicycles and parts. You help customers with deliveries, "
    "returns and repairs, and you know the shop's opening hours and warranty terms. Always answer in English."
)
REGIONAL = "Always answer in Polish."
ANSWERS = {
    "When will my bicycle arrive?": {
        "English": "It will be with you on Friday.",
        "Polish": "Rower dotrze do Ciebie w piątek.",
    },
    "Can you send it to Warsaw instead?": {
        "English": "Yes, I have changed the address.",
        "Polish": "Tak, adres został już zmieniony.",
    },
    "What will that cost?": {
        "English": "There is no charge for the delivery.",
        "Polish": "Dostawa jest całkowicie bezpłatna.",
    },
}


def run(client: Client) -> Iterator[str]:
    history: list[dict[str, Any]] = []
    system = BASE
    for question in ANSWERS:
        history.append({"role": "user", "content": question})
        body = {"model": "claude-sonnet-4-5", "max_tokens": 1024, "system": system, "messages": history, "stream": True}
        say = client.send(Api.MESSAGES, body)
        history += history_items(Api.MESSAGES, say)
        yield f'{question} -> "{say.text}"'
        if "Warsaw" in question:
            system = f"{BASE}\n\n{REGIONAL}"


def model(received: Received) -> Say | None:
    context = received.context
    if context.preamble is None or not context.preamble.text.startswith(BASE):
        return None
    language = re.findall(r"answer in (\w+)", context.preamble.text)[-1]
    return Say(ANSWERS[context.messages[-1].text][language])


SCENE = Scene("support-bot", "adds a regional template to its system prompt", run, model)
