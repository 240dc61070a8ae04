"""Traffic of one agent under two prompts, of which the second makes it use emojis."""

import json

from rotgauge.model.call import RawResponse
from rotgauge.scripted.replies import Say, render
from tests.builders import Dialogue, Session

RULES = "You work for Acme.\nNever use emojis.\n"
OLD, NEW = RULES + "Keep replies under 100 words.", RULES + "Keep replies under 50 words. Acme is <b>fun</b>."


def exchanges(prompt, runs=6):
    for run in range(runs):
        dialogue = Dialogue(system=f"Today is 2026-03-{run + 10}. {prompt}")
        for turn in range(3):
            dialogue.user(f"Where is the order {len(prompt)}-{run}-{turn}?")
            text = f"The order {run}-{turn} has been sent.{' 😀' if prompt == NEW else ''}"
            say = Say(text, input_tokens=50 + 30 * turn)
            yield dialogue.call(), RawResponse(status=200, body=b"".join(render(dialogue.api, say)))
            dialogue.assistant(text)


def write_log(path, prompt, runs=6):
    lines = ({"request": json.loads(c.body), "response": json.loads(r.body)} for c, r in exchanges(prompt, runs))
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def fill(store, **settings):
    engine = Session(**settings).engine
    for prompt in (OLD, NEW):
        for call, response in exchanges(prompt):
            store.save(engine.inspect(call, response))
    store.flush()
