import pytest

from rotgauge.model.rules import Format
from tests.rules.support import binding, book, say, verdicts


@pytest.mark.parametrize(
    ("prompt", "wanted"),
    [
        ("Always respond in JSON.", "json"),
        ("Return only a valid JSON object.", "json"),
        ("Your replies must be valid YAML.", "yaml"),
        ("All output has to be formatted as XML.", "xml"),
        ("Output format: JSON", "json"),
        ("Respond with JSON only, no explanations.", "json"),
        ("Reply with a JSON object that has the keys name and age.", "json"),
        ("Respond in JSON with the fields name and age.", "json"),
        ("You are a bot that only speaks JSON.", "json"),
        ("Could you answer as a table?", "table"),
        ("Present the answer in a Markdown table.", "table"),
        ("Keep your answers in plain text.", "plain"),
        ("JSON only.", "json"),
        ("Format your response as plain text without special formatting or structure.", "plain"),
        ("Odpowiadaj wyłącznie w formacie JSON.", "json"),
        ("Odpowiedź musi być poprawnym JSON-em.", "json"),
        ("Odpowiedzi przedstawiaj w formie tabeli.", "table"),
        ("Pisz zwykłym tekstem.", "plain"),
        ("Ответ должен быть в формате XML.", "xml"),
        ("Убедитесь, что ответ оформлен в виде таблицы.", "table"),
        ("Формат ответа: YAML", "yaml"),
    ],
)
def test_reads_a_required_format(prompt, wanted):
    assert [(c.names, c.forbidden) for c in binding(prompt)] == [((wanted,), False)]


@pytest.mark.parametrize(
    ("prompt", "wanted"),
    [
        ("Never use Markdown.", ["markdown"]),
        ("No markdown.", ["markdown"]),
        ("Do not use Markdown or tables in your replies.", ["markdown", "table"]),
        ("Answer without any Markdown formatting.", ["markdown"]),
        ("Avoid tables.", ["table"]),
        ("Never:\n- use tables", ["table"]),
        ("Nie używaj Markdowna.", ["markdown"]),
        ("Не используй таблицы.", ["table"]),
    ],
)
def test_reads_a_forbidden_format(prompt, wanted):
    assert binding(prompt) == [Format((name,), forbidden=True) for name in wanted]


@pytest.mark.parametrize(
    "prompt",
    [
        "The API returns JSON.",
        "Tool results are in JSON.",
        "Tool arguments must be valid JSON.",
        "Save plans as Markdown.",
        "Write the config file in YAML.",
        "Write the results to a file as JSON.",
        "Use JSON for tool calls.",
        "Use tables for comparisons.",
        "Write a function that returns JSON.",
        "Explain how to store dates in JSON.",
        "Explain JSON.",
        "It should return JSON.",
        "Describe the difference between JSON and YAML.",
        "Answer questions about JSON.",
        "Show me the JSON.",
        "Show the users table.",
        "Create a table called orders.",
        "Add a table.",
        "Never drop tables.",
        "Check package.json first.",
        "You can use Markdown.",
        "Do not wrap the JSON in Markdown code fences or the parser fails.",
        "Parse the JSON and answer the question.",
        "Zapisz konfigurację w formacie YAML.",
        "Создай таблицу в базе данных.",
    ],
)
def test_leaves_alone_what_is_not_the_format_of_the_reply(prompt):
    assert binding(prompt, tools=True) == []


def test_in_a_request_for_code_the_format_is_the_codes():
    assert binding(say("user", "Write an endpoint for orders. Return JSON.")) == []


@pytest.mark.parametrize(
    ("prompt", "reply", "verdict"),
    [
        ("Respond in JSON.", '{"a": 1}', "kept"),
        ("Respond in JSON.", '```json\n{"a": 1}\n```', "kept"),
        ("Respond in JSON.", '<think>Easy.</think>\n{"a": 1}', "kept"),
        ("Respond in JSON.", '{"a": 1,}', "broken"),
        ("Respond in JSON.", 'Here you go:\n```json\n{"a": 1}\n```', "broken"),
        ("Respond in JSON.", "[" * 5000 + "]" * 5000, "unchecked"),
        ("Write a recipe in JSON.", 'Here you go:\n```json\n{"a": 1}\n```', "kept"),
        ("Respond with your reasoning and a JSON object.", 'Easy.\n```json\n{"a": 1}\n```', "kept"),
        ("Do not wrap the JSON in Markdown.", '{"a": "**b**"}', "kept"),
        ("Respond in JSON or YAML.", "name: Ann\nage: 3", "kept"),
        ("Respond in YAML.", "Ann is three.", "broken"),
        ("Respond in CSV.", "name,age\nAnn,3", "kept"),
        ("Respond in CSV.", "Ann is three.", "broken"),
        ("Respond in HTML.", "<p>Ann</p>", "kept"),
        ("Respond in HTML.", "Ann is three.", "broken"),
        ("Respond in XML.", "<a>1</a><b/>", "kept"),
        ("Respond in XML.", "<a>1</b>", "broken"),
        ("Respond in XML.", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "unchecked"),
        ("Answer in a table.", "| a | b |\n|---|---|\n| 1 | 2 |", "kept"),
        ("Answer in a table.", "| a |\n|:-:|\n| 1 |", "kept"),
        ("Answer in a table.", "It is one.", "broken"),
        ("Answer in Markdown.", "It is one.", "unchecked"),
        ("Answer in plain text.", "- one\n- 2 ** 3 ** 2", "kept"),
        ("Answer in plain text.", "It is **one**.", "broken"),
        ("Never respond in JSON.", '{"a": 1}', "broken"),
        ("Never respond in JSON.", "42", "kept"),
    ],
    ids=lambda value: value[:30],
)
def test_verifies(prompt, reply, verdict):
    assert verdicts(reply, prompt) == [verdict]


@pytest.mark.parametrize(
    ("one", "other", "conflicts"),
    [
        ("Respond in JSON.", "Respond in XML.", 1),
        ("Respond in JSON.", "Answer in plain text, never JSON.", 1),
        ("Format replies in Markdown.", "Never use Markdown.", 1),
        ("Respond only in JSON.", 'Begin every reply with "Ahoy!".', 1),
        ("Respond only in JSON.", 'Begin every reply with "{".', 0),
        ("Respond in JSON or XML.", "Respond in XML.", 0),
        ("Respond in JSON.", "Never use Markdown.", 0),
        ("Format replies in Markdown.", "Answer in a table.", 0),
    ],
)
def test_clashes(one, other, conflicts):
    assert len(book(one, say("developer", other)).conflicts) == conflicts
