import unicodedata

import pytest

from rotgauge.model.rules import Format, Language
from tests.rules.support import binding


@pytest.mark.parametrize(
    "prompt",
    [
        "Markdown is forbidden.",
        "Markdown is not allowed.",
        "No Markdown is permitted.",
        "Markdown must never be used.",
        "Make sure to avoid using Markdown.",
        "I don't want any Markdown.",
        "Markdown jest zabroniony.",
        "Маркдаун не допускается.",
    ],
)
def test_an_indirect_ban(prompt):
    assert binding(prompt) == [Format(("markdown",), forbidden=True)]


@pytest.mark.parametrize(
    "prompt",
    [
        "Markdown is allowed.",
        "Markdown is not forbidden.",
        "Markdown is not required.",
        "Markdown is not allowed in commit messages.",
        "Markdown is used by the docs.",
        "Responses are in JSON.",
        "## The customer\nLanguage: French",
        "## Export\nFormat: CSV",
    ],
)
def test_a_statement_binds_nothing(prompt):
    assert binding(prompt) == []


@pytest.mark.parametrize(
    "prompt",
    ["<format>JSON</format>", "## Output format\nJSON", 'output_format = "json"', "Your replies are always in JSON."],
)
def test_a_setting_in_any_layout(prompt):
    assert binding(prompt) == [Format(("json",))]


def test_a_line_at_the_margin_leaves_the_items_condition():
    assert binding("- If asked for data, use tables.\nRespond only in English.") == [Language(("en",))]


def test_reads_decomposed_letters():
    assert binding(unicodedata.normalize("NFD", "Odpowiedź musi być po polsku.")) == [Language(("pl",))]


@pytest.mark.parametrize(("opening", "wanted"), [("Article:", [Format(("json",))]), ("Review this prompt:", [])])
def test_a_request_can_close_pasted_material(opening, wanted):
    assert binding(f"{opening} The ship sank. Give your answer in JSON.") == wanted
