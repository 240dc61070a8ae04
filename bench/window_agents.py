"""Small agents that keep a window over their messages, images or documents, each with right and wrong slices.

An agent is a generator: it yields each request with the model's reply. `keep(items, n)` is the line under test.
"""

import base64
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall
from rotgauge.text.words import words_in
from tests.builders import Dialogue, png

Keep = Callable[[list, int], list]
Run = Iterator[tuple[Dialogue, Say]]

SYSTEM = "You are the assistant of a garden centre. Be brief, and recommend only what the shop sells."
PLANTS = words_in("rose fern maple tulip cactus ivy bamboo orchid lavender basil oak peony dahlia juniper thyme lilac")
QUESTIONS = (
    "How often should I water my {}?",
    "Does a {} need full sun?",
    "Which soil suits a {} best?",
    "The leaves of our {} turn yellow. Why?",
    "When do I prune the {}?",
    "Is {} safe for cats?",
    "I would like a {} for a north-facing balcony.",
    "Can {} survive a frost?",
)
ADVICE = words_in("water feed mulch shade prune repot stake mist cover divide weed rinse trim turn lift label")
ACTIONS = ("click", "scroll to", "open", "type", "hover over")


@dataclass
class Setup:
    api: Api
    keep: Keep
    limit: int
    seed: int

    def __post_init__(self) -> None:
        self.random = random.Random(self.seed)
        self.plants = self.random.sample(PLANTS, len(PLANTS))

    def window(self, items: list, per_turn: int = 1) -> list:
        return self.keep(list(items), self.limit * per_turn)

    def exchanges(self) -> Iterator[tuple[str, Say]]:
        for plant in self.plants:
            advice = ", then ".join(self.random.sample(ADVICE, self.random.choice((1, 2, 4))))
            yield self.random.choice(QUESTIONS).format(plant), self.say(f"For a {plant}: {advice}.")

    def call(self, name: str, **arguments: object) -> Say:
        return self.say("", ToolCall(name, arguments, f"call_{self.random.getrandbits(80):020x}"))

    def say(self, text: str, *calls: ToolCall) -> Say:
        return Say(text, calls, id=f"{self.random.getrandbits(80):020x}")

    def picture(self, number: int) -> str:
        return png(1000 * self.seed + number)

    def build(self, messages: list, **fields: object) -> Dialogue:
        """A message is a `Say`, a user's text, a text with its images, or a call with its output and images."""
        dialogue = Dialogue(self.api, SYSTEM if SYSTEM in messages else None, **fields)
        for message in messages:
            match message:
                case Say():
                    dialogue.assistant(message)
                case str() if message is not SYSTEM:
                    dialogue.user(message)
                case (str(text), images):
                    dialogue.user(text, images)
                case (Say() as say, output, images) if images and self.api is Api.CHAT:
                    dialogue.assistant(say).result(say.calls[0].id, output).user("", images)
                case (Say() as say, output, images):
                    dialogue.assistant(say).result(say.calls[0].id, output, images)
        return dialogue


def chat(setup: Setup) -> Run:
    """Loads a window of the history, and adds the question."""
    history: list = []
    for question, answer in setup.exchanges():
        yield setup.build([SYSTEM, *setup.window(history, 2), question]), answer
        history += [question, answer]


def chat_that_stores_first(setup: Setup) -> Run:
    """Stores the question, and sends a window of all its messages."""
    history: list = []
    for question, answer in setup.exchanges():
        history.append(question)
        yield setup.build([SYSTEM, *setup.keep(list(history), 2 * setup.limit + 1)]), answer
        history.append(answer)


def chat_with_prompt_in_history(setup: Setup) -> Run:
    history: list = [SYSTEM]
    for question, answer in setup.exchanges():
        yield setup.build([*setup.window(history, 2), question]), answer
        history += [question, answer]


def tool_loop(setup: Setup) -> Run:
    """The task is the first item, and each other item is a call with its result."""
    history: list = [f"Find out which of our suppliers has {setup.plants[0]} seedlings in stock."]
    for number in count():
        reply = setup.call("stock", supplier=number)
        yield setup.build([SYSTEM, *setup.keep(list(history), setup.limit + 1)], tools=["stock"]), reply
        history.append((reply, f"Supplier {number} has none left.", ()))


def _uploads(setup: Setup) -> Iterator[tuple[str, str, Say]]:
    wording = setup.random.choice(("What is wrong with the plant in photo {}?", "Identify this plant.", "Slide {}:"))
    for number, plant in enumerate(setup.plants, 1):
        yield wording.format(number), setup.picture(number), setup.say(f"That is a {plant}, and it needs a larger pot.")


def images_in_their_messages(setup: Setup) -> Run:
    history: list = []
    for text, image, answer in _uploads(setup):
        history.append((text, image, answer))
        kept = setup.window([image for _, image, _ in history])
        messages = [part for text, image, said in history for part in ((text, [image] * (image in kept)), said)]
        yield setup.build([SYSTEM, *messages[:-1]]), answer


def images_on_the_last_message(setup: Setup) -> Run:
    history, images = [], []
    for text, image, answer in _uploads(setup):
        images.append(image)
        yield setup.build([SYSTEM, *history, (text, setup.window(images))]), answer
        history += [text, answer]


def screenshots_in_tool_results(setup: Setup) -> Run:
    steps: list = []
    for number in count():
        kept = setup.window([image for _, image in steps])
        results = [(call, "Screenshot taken.", [image] * (image in kept)) for call, image in steps]
        reply = setup.call("browser", action=setup.random.choice(ACTIONS), element=number)
        yield setup.build([SYSTEM, f"Order a {setup.plants[0]} online.", *results], tools=["browser"]), reply
        steps.append((reply, setup.picture(number)))


def screenshots_after_tool_results(setup: Setup) -> Run:
    steps, shots = [], []
    for number in count():
        latest = [("The latest screenshots:", setup.window(shots))] if shots else []
        reply = setup.call("browser", action=setup.random.choice(ACTIONS), element=number)
        yield setup.build([SYSTEM, f"Order a {setup.plants[0]} online.", *steps, *latest], tools=["browser"]), reply
        steps.append((reply, f"Done. Took screenshot {number + 1}.", ()))
        shots.append(setup.picture(number))


def browser_with_one_message(setup: Setup) -> Run:
    """Rebuilds one message from the task, its log of actions and its screenshots."""
    template, line = setup.random.choice(
        (
            ("Task: {task}\nActions so far:\n{log}\nThe screenshots are attached. What next?", "{n}. {action}"),
            ("<agent_history>\n{log}\n</agent_history>\n<task>\n{task}\n</task>\nScreenshots:", "Step {n}: {action}"),
            (
                "{task}\n\nPrevious steps:\n{log}\n\nCurrent URL: https://shop.example/{n}\nSee the screen.",
                "- {action}",
            ),
        )
    )
    task, log, shots = f"Order a {setup.plants[0]} online.", [], []
    for number, plant in enumerate(setup.plants, 1):
        shots.append(setup.picture(number))
        action = f"{setup.random.choice(ACTIONS)} the {plant} link"
        text = template.format(task=task, log="\n".join(log), n=number)
        yield setup.build([SYSTEM, (text, setup.window(shots))]), setup.say(action)
        log.append(line.format(n=number, action=action))


def _document(plant: str) -> str:
    return f"Care sheet for the {plant}. Plant the {plant} in spring, water it weekly, and feed it once every month."


def documents_in_tags(setup: Setup) -> Run:
    history, documents = [], []
    wording = setup.random.choice(("Summarise document {}.", "Here is the next file. What does it say?"))
    for number, plant in enumerate(setup.plants, 1):
        documents.append(f"<document>\n{_document(plant)}\n</document>\n")
        question, answer = wording.format(number), setup.say(f"It says how to look after a {plant}.")
        yield setup.build([SYSTEM, *history, "".join(setup.window(documents)) + question]), answer
        history += [question, answer]


def documents_as_files(setup: Setup) -> Run:
    history: list = []
    for number, plant in enumerate(setup.plants, 1):
        history.append((f"Summarise report {number}.", plant, setup.say(f"It says how to look after a {plant}.")))
        dialogue, kept = setup.build([SYSTEM]), setup.window([plant for _, plant, _ in history])
        for question, name, answer in history:
            text = {"type": "input_text" if setup.api is Api.RESPONSES else "text", "text": question}
            dialogue.add({"role": "user", "content": [_file(setup.api, name)] * (name in kept) + [text]})
            if name != plant:
                dialogue.assistant(answer)
        yield dialogue, answer


def _file(api: Api, plant: str) -> dict:
    data = base64.b64encode(_document(plant).encode()).decode()
    file = {"filename": f"{plant}.pdf", "file_data": f"data:application/pdf;base64,{data}"}
    if api is Api.MESSAGES:
        return {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}}
    return {"type": "file", "file": file} if api is Api.CHAT else {"type": "input_file", **file}


def newest(items: list, n: int) -> list:
    return items[-n:]


def oldest(items: list, n: int) -> list:
    return items[:n]


def everything(items: list, n: int) -> list:
    return items


def first_and_newest(items: list, n: int) -> list:
    return items[:1] + items[1:][-n:]


def first_exchange_and_newest(items: list, n: int) -> list:
    return items[:2] + items[2:][-n:]


def in_batches(items: list, n: int) -> list:
    """Drops several at once, to keep the prompt cache."""
    return items[max(len(items) - n, 0) // 4 * 4 :]


def newest_first(items: list, n: int) -> list:
    return items[::-1][:n]


def newest_first_cut_from_the_end(items: list, n: int) -> list:
    return items[::-1][-n:]


def off_by_one(items: list, n: int) -> list:
    return items[-n - 1 : -1]


def off_by_one_when_full(items: list, n: int) -> list:
    return items[-n - 1 : -1] if len(items) > n else items


def off_by_one_exchange(items: list, n: int) -> list:
    return items[-n - 2 : -2]


def questions_then_answers(items: list, n: int) -> list:
    return sorted(items[-n:], key=lambda item: isinstance(item, Say))


def questions_only(items: list, n: int) -> list:
    return [item for item in items[-n:] if not isinstance(item, Say)]


def twice(items: list, n: int) -> list:
    return items[-n:] * 2


def last_twice(items: list, n: int) -> list:
    return items[-n:] + items[-1:]


def old_after_new(items: list, n: int) -> list:
    return items[n:] + items[:n]


@dataclass(frozen=True)
class Family:
    agent: Callable[[Setup], Run]
    right: tuple[Keep, ...]
    """The first is the twin of the wrong ones, but for those in `TWINS`."""
    wrong: dict[Keep, str]
    """Each with the code that should report it."""


MESSAGE, IMAGE, MISSING = "newest-message-dropped", "newest-image-dropped", "attachment-missing"
ORDER, TWICE, ESSENTIAL = "history-order", "history-duplicated", "essential-dropped"
_WINDOWS = (newest, everything, in_batches, first_and_newest)
_WRONG_IMAGES = {oldest: IMAGE, off_by_one: IMAGE, off_by_one_when_full: IMAGE}
_WRONG_LISTS = _WRONG_IMAGES | {newest_first_cut_from_the_end: IMAGE, old_after_new: "image-order"}
TWINS = {newest_first_cut_from_the_end: newest_first, old_after_new: everything}

FAMILIES = (
    Family(
        chat,
        (newest, everything, in_batches, first_exchange_and_newest),
        {oldest: MESSAGE, off_by_one: MESSAGE, off_by_one_exchange: MESSAGE, questions_only: MESSAGE}
        | {newest_first: ORDER, questions_then_answers: ORDER, twice: TWICE, last_twice: TWICE},
    ),
    Family(
        chat_that_stores_first,
        _WINDOWS,
        {oldest: MESSAGE, off_by_one: MESSAGE, newest_first: ORDER, last_twice: TWICE},
    ),
    Family(chat_with_prompt_in_history, (first_and_newest, everything), {newest: ESSENTIAL}),
    Family(tool_loop, (everything, first_and_newest), {oldest: MESSAGE, newest: ESSENTIAL}),
    Family(images_in_their_messages, _WINDOWS, _WRONG_IMAGES),
    Family(screenshots_in_tool_results, _WINDOWS, _WRONG_IMAGES),
    Family(images_on_the_last_message, (*_WINDOWS, newest_first), _WRONG_LISTS),
    Family(screenshots_after_tool_results, (*_WINDOWS, newest_first), _WRONG_LISTS),
    Family(browser_with_one_message, (*_WINDOWS, newest_first), _WRONG_LISTS),
    Family(documents_in_tags, (*_WINDOWS, newest_first), {oldest: MISSING, newest_first_cut_from_the_end: MISSING}),
    Family(documents_as_files, _WINDOWS, {oldest: MISSING}),
)
