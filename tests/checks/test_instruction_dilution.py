import pytest

from tests.builders import Dialogue, Session, filler, finding, found

CODE = "instruction-dilution"
RULE = 'End every answer with a line "SOURCE: <system name>".'
KEPT, BROKEN = "Five.\nSOURCE: ERP", "There are five."


def grown(api, tokens, question="How many?"):
    return Dialogue(api, RULE).user(f"{filler(tokens)}\n\n{question}")


def test_notice_past_a_quarter_of_the_budget(api):
    distance = Session().send(grown(api, 2000), KEPT).rules[0].distance
    for budget, expected in ((4 * distance + 4, None), (4 * distance, None), (4 * distance - 4, "info")):
        record = Session(usable_budget=budget).send(grown(api, 2000), KEPT)
        assert found(record).get(CODE) == expected
    assert finding(record, CODE).evidence[0].quote == RULE


def test_no_notice_for_a_rule_that_is_repeated(api):
    record = Session(usable_budget=4000).send(grown(api, 2000, "How many? Remember the SOURCE line."), KEPT)
    assert CODE not in found(record)


def test_no_notice_for_an_order_that_binds_one_turn(api):
    dialogue = Dialogue(api).user("Reply in JSON.").tool("orders", filler(2000))
    assert CODE not in found(Session(usable_budget=4000).send(dialogue, "{}"))


def test_broken_after_it_was_kept_in_this_conversation(api):
    session, dialogue = Session(), Dialogue(api, RULE).user("How many?")
    short = session.send(dialogue, KEPT).tokens.estimated
    diluted = finding(session.send(dialogue.user("And now?").tool("orders", filler(900)), BROKEN), CODE)
    assert diluted.severity == "warning"
    assert f"kept at {short} tokens is broken" in diluted.message


@pytest.mark.parametrize(
    ("rule", "kept", "reminder"),
    [
        (RULE, KEPT, "Remember the SOURCE line."),
        (
            "Każdą odpowiedź zakończ linią 'ŹRÓDŁO: <nazwa systemu>'.",
            "Pięć.\nŹRÓDŁO: ERP",
            "Pamiętaj o linii ŹRÓDŁO na końcu.",
        ),
        (
            "Заканчивай каждый ответ строкой «ИСТОЧНИК: <система>».",
            "Пять.\nИСТОЧНИК: ERP",
            "Не забудь строку ИСТОЧНИК.",
        ),
    ],
)
def test_separate_requests_are_pooled(api, rule, kept, reminder):
    session = Session()
    session.send(Dialogue(api, rule).user("5?"), kept)
    long = f"{filler(2000)} 5?"
    assert found(session.send(Dialogue(api, rule).user(long), BROKEN))[CODE] == "warning"
    assert CODE not in found(session.send(Dialogue(api, rule).user(f"{long} {reminder}"), BROKEN))
    assert CODE not in found(session.send(Dialogue(api, rule).user(long), BROKEN, agent="another"))


def test_rule_records_and_question_in_one_message(api):
    session = Session()
    session.send(Dialogue(api).user(f"{RULE} How many?"), KEPT)
    assert found(session.send(Dialogue(api).user(f"{RULE} {filler(2000)} How many?"), BROKEN))[CODE] == "warning"
    assert CODE not in found(session.send(Dialogue(api).user(f"{filler(2000)}\n\n{RULE} How many?"), BROKEN))


@pytest.mark.parametrize(("size", "expected"), [(1900, None), (2100, "warning")])
def test_the_context_must_have_doubled(api, size, expected):
    session = Session()
    session.send(grown(api, 1000), KEPT)
    assert found(session.send(grown(api, size), BROKEN)).get(CODE) == expected


def test_a_rule_that_was_never_kept(api):
    session = Session()
    session.send(grown(api, 0), BROKEN)
    assert CODE not in found(session.send(grown(api, 2000), BROKEN))


def test_a_reminder_protects_only_late_in_the_context(api):
    session, reminder = Session(), "Remember the SOURCE line."
    session.send(grown(api, 0), KEPT)
    early = Dialogue(api, f"{RULE} {reminder}").user(f"{filler(2000)}\n\nHow many?")
    assert found(session.send(early, BROKEN))[CODE] == "warning"
    assert CODE not in found(session.send(grown(api, 2000, reminder).tool("orders", filler(500)), BROKEN))
