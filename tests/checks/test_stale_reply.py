import pytest

from tests.builders import Dialogue, Session, finding, found, png

CODE = "stale-reply"
QUESTION = "How do refunds work?"
ANSWER = "Refunds go back to the original card within 14 days, once the warehouse has checked the returned parcel."


def after(api, question, reply=ANSWER, first=(QUESTION, ANSWER), back=3, images=(), **settings):
    dialogue = Dialogue(api).user(first[0]).assistant(first[1])
    for number in range(back - 1):
        dialogue.user(f"Note {number}.").assistant("Noted.")
    return Session(**settings).send(dialogue.user(question, images), reply)


@pytest.mark.parametrize(
    ("first", "answer", "question"),
    [
        (QUESTION, ANSWER, "Do you ship to Norway?"),
        (
            "Jak działają zwroty?",
            "Pieniądze wracają na kartę w ciągu 14 dni, gdy tylko magazyn sprawdzi odesłaną paczkę.",
            "Czy wysyłacie do Norwegii?",
        ),
        (
            "Как работает возврат?",
            "Деньги вернутся на карту в течение 14 дней, как только склад проверит вашу посылку.",
            "Есть ли доставка в Норвегию?",
        ),
    ],
)
def test_an_old_answer_to_a_new_question(api, first, answer, question):
    stale = finding(after(api, question, f"Ok, {answer.lower()}", (first, answer)), CODE)
    assert stale.severity == "warning"
    assert stale.evidence[0].quote == answer


@pytest.mark.parametrize(("back", "expected"), [(1, False), (2, True), (3, True)])
def test_the_least_distance_can_be_set(api, back, expected):
    record = after(api, "Do you ship to Norway?", back=back, checks={"stale_min_replies": 2})
    assert (CODE in found(record)) is expected


@pytest.mark.parametrize(("words", "expected"), [(11, False), (12, True), (13, True)])
def test_short_phrases(api, words, expected):
    reply = " ".join(ANSWER.split()[:words])
    assert (CODE in found(after(api, "Do you ship to Norway?", reply, (QUESTION, reply)))) is expected


def test_the_same_words_with_a_new_image(api):
    assert CODE in found(after(api, QUESTION, images=[png(1)]))


@pytest.mark.parametrize(
    "question",
    [
        QUESTION,
        "When does my refund reach the card?",
        "Could you repeat the policy?",
        "Powtórz zasady.",
        "Повтори правила.",
        "Thanks.",
    ],
)
def test_the_question_is_not_new(api, question):
    assert CODE not in found(after(api, question))


def test_the_same_form_with_other_values(api):
    assert CODE not in found(after(api, "And for business accounts?", ANSWER.replace("14", "30")))


def test_a_stock_refusal(api):
    refusal = "I am sorry, but I cannot help with that here. Please write to our support desk instead."
    assert CODE not in found(after(api, "Do you ship to Norway?", refusal, (QUESTION, refusal)))


@pytest.mark.parametrize(
    ("first", "question", "reply"),
    [
        ((QUESTION, ANSWER), "Do you ship to Norway?", ANSWER),
        (
            (QUESTION, ANSWER),
            "Never mind. List your opening hours.",
            "Once the warehouse has checked the returned parcel, the refund goes to your original card in 14 days.",
        ),
        (
            (
                "Wie lange dauert eine Erstattung?",
                GERMAN
                := "Die Erstattung erfolgt innerhalb von 14 Tagen auf Ihre Karte, sobald das Lager alles geprüft hat.",
            ),
            "Liefern Sie auch nach Norwegen?",
            GERMAN,
        ),
    ],
)
def test_the_answer_to_the_question_before(api, first, question, reply):
    assert "the question before" in finding(after(api, question, reply, first, back=1), CODE).message


@pytest.mark.parametrize(
    "question",
    [
        "Make it a bit warmer for our customers.",
        "Correct the spelling and punctuation.",
        "Are you sure? My neighbour waited a month.",
        "But I need the refund on my card today!",
        "Really?",
    ],
)
def test_a_revision_or_an_objection_may_get_the_same_answer(api, question):
    assert CODE not in found(after(api, question, back=1))


@pytest.mark.parametrize(
    "reply",
    [
        "To start the refund, please give me your order number and the postcode of the delivery address.",
        "Thank you, I have written that down in the file and passed it on to the whole team.",
    ],
)
def test_a_request_or_a_courtesy_is_said_twice(api, reply):
    assert CODE not in found(after(api, "My neighbour ordered a lamp.", reply, (QUESTION, reply), back=1))
