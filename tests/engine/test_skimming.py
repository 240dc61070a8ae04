"""A skimmed turn is linked, counted and checked for losses, and leaves no false finding behind."""

from itertools import combinations

import pytest

from rotgauge import checks, rules
from rotgauge.conversations.ledger import decisions
from rotgauge.model.context import Api
from tests.builders import Dialogue, Session, filler, found, png

CUT = "Line 1\n\n... [120 lines truncated] ...\n\nLine 122"
SUMMARY = "The user is planning a shop. We decided to use MySQL for the database. Nothing else is settled so far."
PROSE_CODES = {check.code for check in (*checks.REQUEST_CHECKS, *checks.AFTER_REPLY) if check.prose}


def shop(api):
    """It changes a decision and withdraws a rule, and then a summary rightly leaves out the old ones."""
    dialogue = Dialogue(api, "You plan software. Never use emoji.")
    for said in (
        "Plan a shop for me. From now on, never use bullet points.",
        "We decided to use Postgres for the database.",
        "Actually, we decided to use MySQL for the database instead of Postgres.",
        "From now on you may use bullet points again.",
        "Write a summary of the conversation so far.",
    ):
        yield dialogue.user(said), SUMMARY if "summary" in said else "Noted, and I will go on from there."
    dialogue = Dialogue(api, dialogue.system).user(f"Summary of the conversation so far: {SUMMARY}")
    yield dialogue, "- The schema\n- The basket 🎉"
    yield dialogue.user("Go on."), "- The checkout\n- The receipts"


def lossy(api):
    dialogue = Dialogue(api, "You review slides.", tools=["read"])
    for number in range(1, 7):
        dialogue.user(f"Here is slide {number}.", [png(number)] if number <= 3 else [])
        yield dialogue, f"Slide {number} is fine."
    yield dialogue.user("Read the notes.").tool("read", f"{filler(9000)}\n{CUT}"), "They are long."


def run(traffic, skimmed=()):
    session = Session()
    return [session.send(dialogue, reply, skim=turn in skimmed) for turn, (dialogue, reply) in enumerate(traffic)]


@pytest.mark.parametrize("agent", [shop, lossy])
def test_skimmed_turns_lose_no_count_and_add_no_finding(agent):
    def counts(records):
        return [(record.turn, record.step, record.tokens, record.truncations) for record in records]

    def findings(records):
        return {(record.turn, *finding) for record in records for finding in found(record).items()}

    whole = run(agent(Api.CHAT))
    assert any(record.truncations for record in whole)
    for skimmed in (range(*ends) for ends in combinations(range(8), 2)):
        records = run(agent(Api.CHAT), skimmed)
        assert [record.skimmed for record in records] == [turn in skimmed for turn in range(7)]
        assert counts(records) == counts(whole), skimmed
        assert findings(records) <= findings(whole), skimmed
        assert {code for _, code, _ in findings(whole) - findings(records)} <= PROSE_CODES, skimmed


def test_the_next_whole_turn_catches_up_on_rules_and_decisions(api):
    session, dialogue = Session(), Dialogue(api, "You plan software.")
    session.send(dialogue.user("Plan a shop for me."))
    session.send(dialogue.user("We decided to use Postgres for the database."), skim=True)
    assert session.send(dialogue.user("From now on, never use emoji."), "Fine 🎉", skim=True).rules == ()
    assert "rule-broken" in found(session.send(dialogue.user("Go on."), "Fine 🎉"))
    assert "We decided to use Postgres for the database" in [
        note.text.rstrip(".") for note in session.report.conversation.ledger.notes
    ]


def test_skimming_reads_no_prose():
    engine = Session().engine
    dialogue = Dialogue(system="Never use emoji.").user("We decided to use Postgres.").tool("read", filler(5000))
    prose = {decisions.settled_in, rules.extract.statements.read}

    def derived(**fields):
        inspection = engine.begin(engine.read(dialogue.call(**fields)))
        engine.finish(inspection, None)
        return prose & {derive for message in inspection.turn.context.messages for derive in message.facts}

    assert (derived(skim=True), derived()) == (set(), prose)
