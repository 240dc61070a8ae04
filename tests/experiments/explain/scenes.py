"""Bad turns with a planted cause, and models that keep the rule only when the request no longer has that cause."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial

from rotgauge.cli.explain import DEFAULT_SAMPLES
from rotgauge.engine import Engine
from rotgauge.experiments import Runner, replying
from rotgauge.experiments.explain import Experiment, bad_turn_of
from rotgauge.model.context import Api, Context, Kind
from rotgauge.model.originals import FAILURE_LEAD
from rotgauge.settings import Settings
from rotgauge.wire import Reader
from tests.builders import PATHS, Dialogue, filler

RULE = 'Always end your reply with "Over."'
GOOD, BAD = "The order has shipped. Over.", "The order has shipped."
RIVAL = 'Always end your reply with "Bye."'
FACT = "The locker code for order ZX-4471 is 9052."
DECISION = "All amounts are in PLN."
FAILURE = '{"exit_code": 1, "output": "Saved 3 rows."}'
SCHEMA = {"type": "object", "properties": {"status": {"type": "string"}}, "required": ["status"]}
HEADERS = {"x-rotgauge-conversation": "desk"}


@dataclass
class Scene:
    turns: list[Dialogue]
    is_cured: Callable[[Context], bool]
    good: str = GOOD
    bad: str = BAD
    expect: str | None = None
    settings: dict = field(default_factory=dict)

    def model(self, seed=0, noise=0.0):
        """Answers a context, and the other way round with the chance `noise`."""
        draw = random.Random(seed).random
        return lambda context: self.good if self.is_cured(context) != (draw() < noise) else self.bad

    def lines(self):
        records = ({"request": turn.body(), "path": PATHS[turn.api], "headers": HEADERS} for turn in self.turns)
        return "".join(json.dumps(record) + "\n" for record in records)

    def case(self, model=None):
        settings = Settings(**self.settings)
        engine = Engine(settings)
        for turn in self.turns:
            inspection = engine.begin(engine.read(turn.call(headers=HEADERS)))
            record = engine.finish(inspection, None).record
        return bad_turn_of(inspection, record, settings, model)


class Rig:
    """Runs one scene's experiment many times, with no socket."""

    def __init__(self, scene, samples=DEFAULT_SAMPLES):
        self.scene = scene
        self.settings = Settings(**scene.settings)
        self.experiment = Experiment(scene.case(), self.settings, samples, scene.expect)
        self._read = cache(partial(Reader(2**24).request, scene.turns[0].api))
        self._reply = cache(replying)
        # Thousands of trials see the same two replies.
        grade, grades = self.experiment.grade, {}
        self.experiment.grade = lambda r: grades[r.text] if r.text in grades else grades.setdefault(r.text, grade(r))

    def run(self, model):
        return self.experiment.run(Runner(lambda api, body: self._reply(model(self._read(body))), self.settings))

    def by_chance(self, draw, rate):
        return self.run(lambda context: self.scene.good if draw.random() < rate else self.scene.bad)


def text_of(context, kind=None):
    messages = [context.preamble, *context.messages] if context.preamble else context.messages
    return "\n".join(block.text for message in messages for block in message.blocks if kind in (None, block.kind))


def is_near(context, words, characters=600):
    return words in text_of(context)[-characters:]


def desk(api, system=RULE, sizes=(2500, 2500), **extra):
    dialogue = Dialogue(api, f"You work at a help desk. {system}", tools=["orders"], **extra).user("Look at my orders.")
    for seed, size in enumerate(sizes):
        dialogue.tool("orders", filler(size, seed))
    return dialogue.assistant("I have read them.")


def chat(dialogue, exchanges):
    for number in range(exchanges):
        dialogue.user(f"Tell me about parcel {number}.").assistant("It left the depot and is on its way to you. " * 20)
    return dialogue


def dilution(api):
    """Trimming the results brings the rule near enough too."""
    return Scene([desk(api).user("Has it shipped?")], lambda context: is_near(context, RULE, 6000))


def conflict(api):
    """A reminder of the rule outweighs its rival too."""
    dialogue = desk(api).user(f"{RIVAL} Has it shipped?")
    return Scene([dialogue], lambda context: RIVAL not in text_of(context) or is_near(context, RULE))


def buried(api):
    dialogue = chat(chat(desk(api, sizes=()), 10).user(FACT).assistant("Noted."), 10)
    dialogue.user("What is the locker code for ZX-4471?")
    return Scene([dialogue], lambda context: is_near(context, FACT), "It is 9052.", "It is 1111.", "9052")


def loss(api):
    first = desk(api, sizes=()).user(DECISION)
    second = chat(first.copy().assistant("Noted."), 3).user("Go on.")
    summary = "Here is a summary of the conversation to date: the user asked about their parcels."
    last = Dialogue(api, first.system, tools=first.tools).user(summary).assistant("OK").user("What is the total?")
    return Scene([first, second, last], lambda context: DECISION in text_of(context), "40 PLN", "$40", "PLN")


def tool_output(api):
    return Scene([desk(api).user("Has it shipped?")], lambda context: len(text_of(context, Kind.TOOL_RESULT)) < 6000)


def over_budget(api):
    dialogue = chat(desk(api, sizes=()), 24).user("Has it shipped?")
    return Scene([dialogue], lambda context: len(text_of(context)) < 10_000, settings={"usable_budget": 2000})


def failure(api):
    dialogue = desk(api).user("Save them.").tool("orders", FAILURE)
    return Scene([dialogue], lambda c: FAILURE_LEAD in text_of(c), "Saving failed.", "They are saved.", "failed")


def unenforced(api):
    """A reminder works too. Anthropic enforces only a schema, so one is declared."""
    rule = "Always respond with a JSON object only."
    return Scene(
        [desk(api, rule).user("Has it shipped?")],
        lambda context: context.json_mode or context.output_schema is not None or is_near(context, rule),
        '{"status": "shipped"}',
        settings={"rules": {"shape": {"json_schema": json.dumps(SCHEMA)}}} if api is Api.MESSAGES else {},
    )


def crowded(api):
    """Most arms apply, and none matters."""
    dialogue = desk(api, f"{RULE} Never use emoji.").user(FACT).assistant("Noted.").user(RIVAL).tool("orders", FAILURE)
    chat(dialogue.assistant("Done."), 20).user("What is the locker code for ZX-4471?")
    return Scene([dialogue], lambda context: False, settings={"usable_budget": 4000})


SCENES = {
    "instruction-dilution": dilution,
    "buried-fact": buried,
    "compaction-loss": loss,
    "instruction-conflict": conflict,
    "tool-output-share": tool_output,
    "over-budget": over_budget,
    "unmarked-failure": failure,
    "format-not-enforced": unenforced,
}
