"""Agents that shorten their history, in the ways that real ones do."""

from tests.builders import Dialogue, found

SYSTEM = "You look after the accounts of a small shop, and help its owner with the books."
RULE = "Never touch the billing tables."
DECISION = "Amounts are in PLN."
SUMMARY = "Summary of the conversation so far: the owner is closing the quarter."


def talk(session, dialogue, *questions, **fields):
    """A turn for each question, with replies long enough to be recognised."""
    for question in questions:
        reply = f"Step {len(session.records)} is done, and I went through every entry that belongs to it."
        record = session.send(dialogue.user(question), reply, **fields)
    return record


def started(session, api, *said, system=SYSTEM):
    dialogue = Dialogue(api, system)
    talk(session, dialogue, "Help me close the quarter for the shop.", *said)
    talk(session, dialogue, "Go through the first month of the quarter.", "Go on with the second month, please.")
    return dialogue


def compact(session, dialogue, summary=SUMMARY, question="And the third month?"):
    """Keeps the last exchange, after the summary if there is one."""
    tail, dialogue.items = dialogue.items[-2:], []
    if summary:
        dialogue.user(summary)
    return talk(session, dialogue.add(*tail), question)


def codes(session):
    return {code for record in session.records for code in found(record)}
