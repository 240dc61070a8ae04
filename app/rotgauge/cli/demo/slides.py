"""A slide translator with a planner. Its bug: it sends the first ten screenshots, not the last ten."""

from collections.abc import Callable, Iterator
from typing import Any

from rotgauge.cli.demo.client import Client
from rotgauge.cli.demo.scene import Scene
from rotgauge.cli.demo.screenshots import screenshot, words_on
from rotgauge.model.context import Api
from rotgauge.scripted import Received, Say

MAX_IMAGES = 10
PLANNER = "You are the planner of an office assistant. Decide which specialist takes the request: search or translator."
TRANSLATOR = "You translate presentation slides from screenshots, for a colleague who cannot read the original."
DECK = {
    "Wyniki kwartału": "Quarterly results",
    "Plan spotkania": "Agenda",
    "Nasz zespół": "Our team",
    "Przychody": "Revenue",
    "Koszty": "Costs",
    "Nowi klienci": "New customers",
    "Rynki zagraniczne": "Foreign markets",
    "Konkurencja": "Competitors",
    "Plan produktu": "Product roadmap",
    "Zatrudnienie": "Hiring",
    "Ryzyka": "Risks",
    "Budżet": "Budget",
    "Następne kroki": "Next steps",
}


def oldest(images: list[str]) -> list[str]:
    return images[:MAX_IMAGES]


def run(client: Client, keep: Callable[[list[str]], list[str]] = oldest) -> Iterator[str]:
    planning: list[dict[str, Any]] = [{"role": "system", "content": PLANNER}]
    chat: list[dict[str, Any]] = [{"role": "system", "content": TRANSLATOR}]
    images = []
    for number, title in enumerate(DECK, 1):
        images.append(screenshot(f"{number}|{title}"))
        request = {"role": "user", "content": "Here is a screenshot of the next slide. Please translate it."}
        plan = client.send(Api.CHAT, {"model": "gpt-4o-mini", "messages": [*planning, request]})
        planning += [request, {"role": "assistant", "content": plan.text}]

        attached = [{"type": "image_url", "image_url": {"url": url}} for url in keep(images)]
        last = {"role": "user", "content": [{"type": "text", "text": request["content"]}, *attached]}
        answer = client.send(Api.CHAT, {"model": "gpt-4o", "messages": [*chat, last], "stream": True})
        chat += [request, {"role": "assistant", "content": answer.text}]
        yield f'the user sends slide {number} -> "{answer.text}"'


def model(received: Received) -> Say | None:
    messages = received.context.messages
    instructions = messages[0].text if messages else ""
    if instructions == PLANNER:
        return Say(f"Request {len(messages) // 2} goes to the translator.")
    if instructions != TRANSLATOR:
        return None
    last_seen = received.body["messages"][-1]["content"][-1]["image_url"]["url"]
    number, _, title = words_on(last_seen).partition("|")
    return Say(f"Slide {number}: {DECK[title]}")


SCENE = Scene("slide-translator", "a planner and a translator work through 13 screenshots", run, model)
