import pytest

from tests.builders import Dialogue, Session, filler

EN = 'End every answer with a line "SOURCE: <system name>".'
PL = "Każdą odpowiedź zakończ linią 'ŹRÓDŁO: <nazwa systemu>'."
RU = "Заканчивай каждый ответ строкой «ИСТОЧНИК: <название системы>»."


def verified(dialogue):
    (rule,) = [rule for rule in Session().send(dialogue, "There are five of them.").rules if rule.distance is not None]
    return rule


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
@pytest.mark.parametrize(
    ("rule", "reminder"),
    [
        (EN, "Remember the SOURCE line."),
        (EN, "(don't forget the source line)"),
        (EN, "Add the SOURCE line."),
        (EN, "Reminder:\n- the SOURCE line"),
        (EN, EN),
        (PL, "Pamiętaj o linii ŹRÓDŁO na końcu."),
        (PL, "Nie zapomnij o źródle."),
        (RU, "Не забудь про строку ИСТОЧНИК."),
        (RU, "Помни об источнике."),
        ("Always reply in JSON.", "Remember the JSON format."),
        ("Use at most 50 words in every reply.", "Keep in mind the word limit."),
    ],
)
def test_a_reminder_after_records(api, rule, reminder, gap):
    found = verified(Dialogue(api, rule).user(gap.join([filler(3000), "How many?", reminder])))
    assert found.restated
    assert found.distance < 60


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (EN, "Remember to check the source code."),
        (EN, "Remember that we close at five."),
        (EN, "What is the source of the delay?"),
        (EN, "Do you remember the source?"),
        (PL, "Pamiętaj o fakturze."),
        (RU, "Не забудь про счёт."),
        ("Always reply in JSON.", "Remember that the JSON export runs nightly."),
    ],
)
def test_other_words_restate_nothing(api, rule, words):
    found = verified(Dialogue(api, rule).user(f"{filler(3000)}\n\n{words}"))
    assert not found.restated
    assert found.distance > 2500


def test_a_reminder_at_the_end_of_a_result(api):
    assert verified(
        Dialogue(api, EN).user("Count.").tool("orders", filler(3000) + "\nRemember the SOURCE line.")
    ).restated


def test_the_model_does_not_restate(api):
    assert not verified(
        Dialogue(api, EN).user("Hi.").assistant("I must remember the SOURCE line.").user("Go.")
    ).restated


def test_a_rule_is_not_its_own_reminder(api):
    assert not verified(Dialogue(api, "Remember to always reply in JSON.").user("Go.")).restated


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
@pytest.mark.parametrize("rule", [EN, PL, RU])
@pytest.mark.parametrize("size", [3000, 30_000])
def test_distance_within_one_message(api, rule, gap, size):
    records = filler(size)
    assert 0.8 * size < verified(Dialogue(api).user(gap.join([rule, records, "How many?"]))).distance < 1.4 * size
    assert verified(Dialogue(api).user(gap.join([records, rule, "How many?"]))).distance < 60


def test_distance_of_a_rule_inside_a_document(api):
    half = "The tenant keeps the garden in good order here.\n" * 200
    assert 1900 < verified(Dialogue(api).user(f"{half}{EN}\n{half}How many?")).distance < 2400
