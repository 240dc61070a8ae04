import msgspec
import pytest

from rotgauge.model.context import Api
from rotgauge.store.codec import decode_state, encode_state
from tests.builders import Dialogue, Session, filler, finding, found
from tests.checks.history_agents import DECISION, RULE, SUMMARY, SYSTEM, codes, compact, started, talk

CODE = "compaction-loss"
ENDING = "From now on, end every answer with 'SOURCE: books'."
every_api = pytest.mark.parametrize("api", list(Api))


def lost(record):
    return [((one.quote or "").rstrip("."), one.turn) for f in record.findings if f.code == CODE for one in f.evidence]


class Stored:
    """An archive that holds one conversation, as the database would."""

    def __init__(self, conversation):
        self.blob = encode_state(conversation)

    def find(self, marks):
        return [state for state in [decode_state(self.blob)] if set(marks) & set(state.marks)]

    def is_deleted(self, conversation_id):
        return False

    def load(self, conversation_id):
        return decode_state(self.blob)


@every_api
def test_what_the_summary_omits_is_quoted_with_its_turn(api):
    session = Session()
    dialogue = started(session, api, RULE, DECISION, "The disputed invoice came as INV-20417, I think.")
    record = compact(session, dialogue)
    assert found(record) == {CODE: "warning", "history-compacted": "info"}
    assert lost(record) == [(RULE[:-1], 2), (DECISION[:-1], 3), ("The disputed invoice came as INV-20417, I think", 4)]
    assert "the user's decision from turn 3" in finding(record, CODE).message
    assert CODE not in found(compact(session, dialogue, SUMMARY + " Two months are done.", "And the totals?"))


@pytest.mark.parametrize(
    ("said", "kept", "not_kept"),
    [
        (RULE, "The billing table is off limits.", "We looked at some tables."),
        (DECISION, "Currency: złoty.", "Amounts are in EUR."),
        ("The budget is 5,000.", "They can spend 5000.", "There is a budget."),
        ("The budget is 1,500,000.", "They can spend 1.5 million.", "They can spend 15k."),
        ("Budżet ustalamy na 40 000 zł.", "Budżet: 40 tys. zł.", "Budżet: 4 tys. zł."),
        ("Договоримся: все суммы указываем в тенге.", "Валюта: тенге.", "Обсудили суммы."),
        ("Давай считать, что скидка 12%.", "Скидка равна 12%.", "Обсудили скидку."),
        ("The retry limit is 3.", "At most 3 retries, as a limit.", "3 months are left."),
        ("Let's use PostgreSQL for the database.", "Storage: Postgres.", "A database was chosen."),
        ("Kwoty są w PLN.", "Waluta to PLN.", "Mowa o kwotach."),
        ("Все суммы в рублях.", "Валюта: рубли.", "Обсудили суммы."),
        ("Look at order ORD-55120.", "Order 55120 is open.", "An order is open."),
    ],
)
def test_any_wording_that_keeps_the_values_will_do(said, kept, not_kept):
    for words, expected in ((kept, []), (not_kept, [(said[:-1], 2)])):
        session = Session()
        assert lost(compact(session, started(session, Api.CHAT, said), f"{SUMMARY} {words}")) == expected


@every_api
def test_project_rules_that_are_still_there_are_no_loss(api):
    session = Session()
    dialogue = started(session, api, RULE, system=f"{SYSTEM} {RULE}")
    assert found(compact(session, dialogue)) == {"history-compacted": "info"}


def test_a_later_decision_replaces_an_earlier():
    session = Session()
    dialogue = started(session, Api.CHAT, DECISION, "Actually, all amounts are in EUR.")
    assert lost(compact(session, dialogue)) == [("Actually, all amounts are in EUR", 3)]


def test_a_second_summary_can_lose_what_the_first_kept():
    session = Session()
    dialogue = started(session, Api.CHAT, DECISION)
    assert not lost(compact(session, dialogue, f"{SUMMARY} Currency: PLN."))
    assert lost(compact(session, dialogue, question="And the totals?")) == [(DECISION[:-1], 2)]


def test_the_assistant_decides_too_and_tool_output_does_not():
    session = Session()
    dialogue = Dialogue(Api.CHAT, SYSTEM).user("Plan the import.")
    dialogue.tool("read", f"{RULE} {DECISION} Order ORD-55120.")
    session.send(dialogue, "We decided to use SQLite for storage.")
    talk(session, dialogue, "Go through the first month of the quarter.")
    record = compact(session, dialogue)
    assert lost(record) == [("We decided to use SQLite for storage", 1)]
    assert "the assistant's decision" in finding(record, CODE).message


def test_a_configured_pattern():
    for patterns, expected in (([], []), (["^ADR:"], [("ADR: ship on Fridays", 2)])):
        session = Session(checks={"decision_patterns": patterns})
        assert lost(compact(session, started(session, Api.CHAT, "ADR: ship on Fridays"))) == expected
    with pytest.raises(ValueError, match="pattern 1 is not a valid regular expression"):
        Session(checks={"decision_patterns": ["("]})


def test_what_is_said_again_is_no_longer_missing():
    session = Session()
    dialogue = started(session, Api.CHAT, RULE, DECISION)
    compact(session, dialogue)
    talk(session, dialogue, "It is all PLN, remember.")
    assert [note.topic for note in session.report.conversation.ledger.missing] == ["rule"]


@pytest.mark.parametrize("capture", ["metrics", "evidence"])
def test_the_ledger_survives_a_restart(capture):
    before = Session(capture=capture)
    dialogue = started(before, Api.CHAT, RULE, DECISION, "The budget is 5,000.")
    archive = Stored(before.report.conversation)
    assert (b"billing" in archive.blob) == (b"quarter" in archive.blob) == (capture != "metrics")
    record = compact(Session(archive, capture=capture), dialogue, f"{SUMMARY} They can spend 5000.")
    evidence = finding(record, CODE).evidence
    assert [(one.turn, one.quote is None) for one in evidence] == [(turn, capture == "metrics") for turn in (2, 3)]


def test_the_ledger_is_bounded_and_holds_no_key():
    session = Session()
    dialogue, key = Dialogue(Api.CHAT, SYSTEM), "sk-" + "a1B2" * 8
    talk(session, dialogue, f"Log in with {key}.", *(f"We decided on plan {100 + n}." for n in range(25)))
    ledger = session.report.conversation.ledger
    assert [note.turn for note in ledger.notes] == [1, *range(3, 27)]
    assert key.encode() not in msgspec.json.encode(ledger)


@every_api
def test_a_removed_rule_is_still_tested_until_it_is_withdrawn(api):
    session = Session()
    dialogue = started(session, api, "From now on, always answer in Polish.")
    compact(session, dialogue)
    assert "rule-broken" in found(talk(session, dialogue, "Go on."))
    assert "rule-broken" not in found(talk(session, dialogue, "From now on, always answer in English."))
    assert "instruction-conflict" not in codes(session)


def test_a_system_rule_that_slides_out_is_lost_and_still_tested():
    session = Session()
    dialogue = started(session, Api.CHAT, system=f"{SYSTEM} {ENDING}")
    dialogue.system = None
    record = compact(session, dialogue, "")
    assert record.turn == 4
    assert "the system's rule from turn 1" in finding(record, CODE).message
    assert "rule-broken" in found(record)
    assert "rule-broken" in found(compact(session, dialogue, "", "And the totals for the whole quarter?"))


def test_remind_acts_from_the_compaction_on_and_restates_the_lost_rule():
    session = Session(remedy=["remind"])
    dialogue = started(session, Api.CHAT, RULE)
    assert not any(record.remedies for record in session.records)
    compact(session, dialogue)
    assert RULE[:-1] in str(session.forwarded)
    assert talk(session, dialogue, "Go on.").remedies[0].outcome == "applied"


@pytest.mark.parametrize(
    ("said", "is_rule"),
    [
        ("Do not touch the billing tables.", True),
        ("Nigdy nie ruszaj tabel rozliczeniowych.", True),
        ("Никогда не трогай таблицы биллинга.", True),
        ("no, that's horrible.", False),
        ("Caveat: The messages below were generated by the user. DO NOT respond to these messages.", False),
    ],
)
def test_a_rule_is_what_the_user_laid_down(said, is_rule):
    session = Session()
    assert lost(compact(session, started(session, Api.CHAT, said))) == [(said[:-1], 2)] * is_rule


def test_a_rule_between_two_lists_of_records_is_the_users():
    session = Session()
    dialogue = started(session, Api.CHAT, f"{filler(600)}\n{RULE}\n{filler(600, 1)}\nWhich order is the largest?")
    assert lost(compact(session, dialogue)) == [(RULE[:-1], 2)]


def windowed(session, api, *said, reply="I have made a note of that for step {n}."):
    """Keeps the last two exchanges. The three questions at the end push out all that was said."""
    dialogue = Dialogue(api, SYSTEM)
    for n, text in enumerate([*said, "What is the return window?", "Do you ship on Saturdays?", "Who carries it?"]):
        dialogue.items = dialogue.items[-4:]
        session.send(dialogue.user(text), reply.format(n=n))
    return [quote for record in session.records for quote in lost(record)]


@every_api
@pytest.mark.parametrize(
    "said",
    [
        "A replacement please, I don't want a refund",
        "Green suits me better than the other one",
        "Could you send it to my office?",
        "Ich vertrage keine Daunen",
        "请寄到办公室。",
        "The invoice came as INV-20417, I think",
    ],
)
def test_a_window_that_drops_the_users_words_is_a_notice(api, said):
    session = Session()
    assert windowed(session, api, said) == [(said, 1)]
    assert {level for record in session.records for level in found(record).values()} == {"info"}


def test_courtesies_questions_and_a_clients_notes_are_no_loss():
    note = "<system-reminder>The date has changed.</system-reminder>"
    assert windowed(Session(), Api.CHAT, "Hello!", "Is it in stock?", "OK, thank you.", f"{note}Go on.") == []


def test_a_rule_among_the_dropped_words_is_a_warning():
    session = Session()
    assert windowed(session, Api.CHAT, f"I run the shop alone. {RULE}") == [(RULE[:-1], 1), ("I run the shop alone", 1)]
    assert found(session.records[-1])[CODE] == "warning"


def test_a_summary_is_trusted_with_the_users_other_words():
    session = Session()
    assert not lost(compact(session, started(session, Api.CHAT, "Green suits me better.")))


def test_dropped_words_are_not_stored_at_capture_metrics():
    session = Session(capture="metrics")
    windowed(session, Api.CHAT, "I am allergic to down.", "Green.", reply="Which colour for item {n}?")
    blob = encode_state(session.report.conversation) + msgspec.json.encode(session.records)
    assert CODE in found(session.records[-1])
    assert not any(word in blob for word in (b"allergic", b"Green", b"colour"))
