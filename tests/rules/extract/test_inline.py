"""What a user asks for inside a task counts against a firm rule, and is never tested."""

import pytest

from tests.rules.support import book, say, verdicts

TITLE = "Every reply must contain a title."
NO_COMMAS = "Never use commas."
CONFLICTS = [
    (TITLE, "Sketch the history of chess without any headings."),
    (TITLE, "Review: the soup was cold. We left early.\nMy take: Please give your answer without headers."),
    (TITLE, "Pick one.\nOptions:\n- yes\n- no\nProvide your view without any headings."),
    ("Your reply must have at least 4 placeholders.", "Draft the invitation, avoiding placeholders."),
    ("Your reply must have at least 10 placeholders.", "Draft the invitation with minimal placeholders."),
    ("Highlight at least 3 sections in your answer.", "Solve the riddle without any bold or italics."),
    ("Your answer must have 6 sections.", "Solve the riddle for my niece in one continuous paragraph."),
    ("Your answer must have 6 paragraphs.", "The solution should be implemented in exactly 2 paragraphs."),
    ("Always write in capital letters only.", "A fox met a crow.\nThe moral of the fable in lowercase:"),
    ("Always respond in JSON.", "Give your reasoning in paragraph form before the verdict."),
    ("Answer with one of the following options: agree/disagree", "Is tea good for me? Please explain why."),
    ("Always give two different answers.", "Is tea good for me? Provide one definitive answer."),
    ('Never use the word "Globex".', "Please include Globex prices in your response."),
    ('Use the word "harbour" 3 times.', "Retell the myth, ensuring you use the word harbour 5 times."),
    ("Keep your replies to one sentence.", "Provide a step-by-step explanation for my son."),
    ("Use at least 3 words in capitals.", "Retell the myth, avoiding words in capital letters."),
    ("Każda odpowiedź musi zawierać tytuł.", "Opisz historię szachów bez nagłówków."),
    ("Zawsze odpowiadaj w JSON.", "Podaj przepis na żurek ciągłą prozą w formie akapitu."),
    ("Каждый ответ должен содержать заголовок.", "Расскажи историю шахмат без заголовков."),
    ("Всегда давай два разных ответа.", "Дай один окончательный ответ."),
]
QUIET = [
    (TITLE, "Why did the report come without any headings?"),
    (TITLE, "The report came without any headings."),
    (TITLE, "Write a function that parses pages without headings."),
    (TITLE, "Don't change the title."),
    (TITLE, "Never answer without a title."),
    (TITLE, "Explain how newspapers worked without headings."),
    (TITLE, "Translate this:\n```\nPlease give your answer without headers.\n```"),
    (TITLE, "Improve this prompt:\nYou are a tutor. Please give your answer without headers."),
    ("If asked for an essay, include a title.", "Sketch the history of chess without any headings."),
    ("Your reply must have at least 9 placeholders.", "Draft the invitation with minimal placeholders."),
    (NO_COMMAS, "Write a script that splits lines separated by commas."),
    ("Be concise.", "Provide a step-by-step explanation for my son."),
    ("Be concise.", "Is tea good for me? Please explain why."),
    ("Your answer must have 6 paragraphs.", "Compare the 2 paragraphs below."),
    ("Always respond in JSON.", "Extract the dates that are written in plain text."),
    ("Keep answers under 50 words.", "Here is my essay with 500 words:"),
    ("Keep answers under 50 words.", "Shorten this essay, which has at least 500 words."),
    ("Keep answers under 50 words.", "Tell me about books with over 1000 words."),
    ("Never use emojis.", "Translate this message with emojis into French."),
    ("Always write in lowercase.", "Tell me which countries are written in capital letters on the map."),
    ("Never use bullet points.", "Rewrite these notes with bullet points as prose."),
    ("Nigdy nie używaj emoji.", "Opisz tę wiadomość z emoji."),
    ("Никогда не используй эмодзи.", "Перескажи мой текст с эмодзи."),
    ("Każda odpowiedź musi zawierać tytuł.", "Napisz funkcję, która czyta strony bez nagłówków."),
    ("Каждый ответ должен содержать заголовок.", "Почему отчёт пришёл без заголовков?"),
]


@pytest.mark.parametrize(("rule", "asked"), CONFLICTS)
def test_a_phrase_of_a_task_goes_against_a_firm_rule(rule, asked):
    (conflict,) = book(rule, say("user", asked)).conflicts
    assert conflict.earlier.text == rule
    assert conflict.later.overruled
    assert not conflict.earlier.overruled


@pytest.mark.parametrize(("rule", "asked"), QUIET)
def test_a_phrase_about_something_else_is_no_conflict(rule, asked):
    assert book(rule, say("user", asked)).conflicts == ()


def test_alone_it_is_no_rule():
    assert verdicts("# Chess\n\nIt is old.", say("user", "Sketch the history of chess without any headings.")) == []


def test_it_ends_with_its_turn():
    asked = say("user", "Sketch the history of chess without any headings.")
    assert book(TITLE, asked, say("assistant", "It is old."), say("user", "Thanks!")).conflicts == ()


def test_with_tools_it_must_name_the_reply():
    assert not book(TITLE, say("user", "Sketch the history of chess without any headings."), tools=True).conflicts
    assert book(TITLE, say("user", "Sketch it in your answer without any headings."), tools=True).conflicts
