import pytest

from rotgauge.model.rules import Language
from rotgauge.rules.kinds.language import FEWEST_LETTERS
from tests.rules.support import binding, book, say, verdicts

ENGLISH = "Your order was shipped yesterday evening and should reach you on Monday."
POLISH = "Twoje zamówienie zostało wysłane wczoraj wieczorem i dotrze w poniedziałek."


@pytest.mark.parametrize(
    ("prompt", "codes"),
    [
        ("Always answer in Polish.", "pl"),
        ("Respond in German, even if the user writes in English.", "de"),
        ("Regardless of the question's language, reply in French.", "fr"),
        ("All replies must be written in Brazilian Portuguese.", "pt"),
        ("You are a helpful assistant who always responds in Spanish.", "es"),
        ("You are a helpful assistant and you always answer in Spanish.", "es"),
        ("Be kind and answer in Italian.", "it"),
        ("Answer all questions in Polish.", "pl"),
        ("Use only English.", "en"),
        ("Use only English, as the team reads the chats.", "en"),
        ("Answer the user's questions politely in English.", "en"),
        ("Now in English, please.", "en"),
        ("Back to English.", "en"),
        ("Never reply in any language other than English.", "en"),
        ("Reply in English or French.", "en fr"),
        ("Response language: Japanese", "ja"),
        ("Your response must:\n- be in Czech", "cs"),
        ("Reply in the user's language.", ""),
        ("Odpowiadaj zawsze po polsku.", "pl"),
        ("Wszystkie odpowiedzi pisz w języku angielskim.", "en"),
        ("Odpowiadaj w języku użytkownika.", ""),
        ("Отвечай только на русском языке.", "ru"),
        ("Всегда пиши по-английски.", "en"),
    ],
)
def test_reads(prompt, codes):
    assert binding(prompt) == [Language(tuple(codes.split()))]


@pytest.mark.parametrize(
    "prompt",
    [
        "Translate this into French.",
        "Write commit messages in English.",
        "Write code comments in English, not Polish.",
        "Keep technical terms in English.",
        "Use Polish sources.",
        "Answer questions about French cuisine.",
        "Write an essay about irregular verbs in German.",
        "How do you say cat in Spanish?",
        "Tell me the word for cat in Spanish.",
        "The user writes in Polish.",
        "Users may write in Polish.",
        "Do you speak French?",
        "Polish the text.",
        "Students must answer in French.",
        "Do not answer in English only.",
        "Reply to German customers in German.",
        "Answer billing questions in French.",
        "Use plain language.",
        "Answer in English unless asked otherwise.",
        "Jeśli klient pisze po niemiecku, odpowiadaj po niemiecku.",
        "Комментарии в коде пиши на английском.",
    ],
)
def test_leaves_alone(prompt):
    assert binding(prompt) == []


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (POLISH, "kept"),
        (ENGLISH, "broken"),
        (f"{POLISH}\n```\n{ENGLISH * 9}\n```", "kept"),
        (f'{POLISH} "{ENGLISH} {ENGLISH}"', "kept"),
        (f'{{"the_answer_for_the_customer": "{POLISH}"}}', "kept"),
        (f"{POLISH} \x00\x7f\ud83c\ufffe", "kept"),
        ("OK, done.", "unchecked"),
        (f"```\n{ENGLISH}\n```", "unchecked"),
    ],
    ids=range(8),
)
def test_verifies(reply, verdict):
    assert verdicts(reply, "Answer in Polish.") == [verdict]


@pytest.mark.parametrize(("extra", "verdict"), [(-1, "unchecked"), (0, "broken"), (1, "broken")])
def test_needs_enough_letters(extra, verdict):
    ends = [at + 1 for at, letter in enumerate(ENGLISH) if letter.isalpha()]
    assert verdicts(ENGLISH[: ends[FEWEST_LETTERS + extra - 1]], "Answer in Polish.") == [verdict]


@pytest.mark.parametrize(("question", "verdict"), [(ENGLISH, "kept"), (POLISH, "broken"), ("Hm?", "unchecked")])
def test_follows_the_users_language(question, verdict):
    assert verdicts(ENGLISH, "Reply in the same language as the user.", say("user", question)) == [verdict]


def test_a_translation_is_not_a_broken_rule():
    assert verdicts(ENGLISH, "Answer in Polish.", say("user", f"Przetłumacz: {POLISH}")) == ["unchecked"]


def test_a_letter_in_another_language_is_neither_a_conflict_nor_a_break():
    messages = "Answer in Polish.", say("user", "Write a letter in English.")
    assert book(*messages).conflicts == ()
    assert verdicts(ENGLISH, *messages) == ["unchecked", "unchecked"]
