"""A chat whose requests are built by a function under test."""

from rotgauge.scripted.replies import Say
from tests.builders import Dialogue, Session, found

SYSTEM = "You are the front desk of a mountain hut. Be friendly, and never promise good weather."
EXCHANGES = [
    ("Do you have two beds free on Friday?", "Yes, two are free in the small dormitory."),
    ("Is dinner included?", "It is, and so is breakfast."),
    ("How long is the walk from the car park?", "About three hours by the forest path."),
    ("Can we bring our dog?", "Dogs may sleep in the boot room."),
    ("Do you take cards?", "Only cash, I am afraid."),
    ("When do the lights go out?", "At ten in the evening."),
    ("Are there showers?", "One, with cold water."),
]


def dialogue_of(api, messages, system=SYSTEM, **fields):
    """A `Say` is the model's message, and a text the user's."""
    dialogue = Dialogue(api, system, **fields)
    for message in messages:
        dialogue.assistant(message) if isinstance(message, Say) else dialogue.user(message)
    return dialogue


def chat(api, build, exchanges=EXCHANGES, session=None, **fields):
    """`build(history, question)` gives each request's messages. Returns the records."""
    session, history = session or Session(), []
    for question, answer in exchanges:
        session.send(dialogue_of(api, build(list(history), question)), answer, **fields)
        history += [question, Say(answer)]
    return session.records


def warned(records, code):
    """The requests, counted from 1, that this code warns of."""
    return [n for n, record in enumerate(records, 1) if found(record).get(code) == "warning"]
