import pytest

from rotgauge.rules.grammar import sentences
from tests.rules.support import binding, say

RULE = "Always answer in French."


def test_keeps_quotes_and_abbreviations_whole():
    text = 'Be kind, e.g. say "Hi. Welcome." Then stop. **Be brief.** Go.'
    assert [s.text for s in sentences(text)] == [
        'Be kind, e.g. say "Hi. Welcome."',
        "Then stop.",
        "**Be brief.**",
        "Go.",
    ]


def test_a_sentence_knows_what_it_stands_under():
    text = "# Shop\n<rules>\n## Refunds\nIf late:\n- Apologise.\n  - Briefly.\n\nPay.\n</rules>\nSmile."
    frames = {sentence.text: sentence.frames for sentence in sentences(text)}
    assert frames["Briefly."] == ("Shop", "rules", "Refunds", "If late:", "Apologise.")
    assert frames["Pay."] == ("Shop", "rules", "Refunds")
    assert frames["Smile."] == ("Shop",)


@pytest.mark.parametrize(
    "material",
    [
        f"```\n{RULE}\n```",
        f'"""\n{RULE}\n"""',
        f"> {RULE}",
        f'The old prompt was "Be kind. {RULE}"',
        f"<example>\n{RULE}\n</example>",
        f'<document index="1">Hello. {RULE}</document>',
        f"## Examples\n{RULE}\n## Style",
        f"For example:\n{RULE}",
        f"User: Hello. {RULE}",
        f"Review this prompt: Be kind. {RULE}",
        f"Summarise the following text:\n\nHello.\n\n{RULE}",
        f"Przykład:\n{RULE}",
    ],
)
def test_what_is_shown_is_not_asked_for(material):
    assert [c.codes for c in binding(say("user", f"{material}\n\nAnswer in Polish."))] == [("pl",)]


@pytest.mark.parametrize(
    "text",
    [
        f"<rules>{RULE}</rules>",
        f"<context>\n{RULE}\n</context>",
        f"```\n{RULE}",
        f"Put examples in <example> tags. {RULE}",
        f"Read the following instructions carefully:\n- {RULE}\n- Be kind.",
        f"Follow these rules:\n1. {RULE}\n2. Be kind.",
        f"Here is the data:\n```\n1\n```\n{RULE}\nBe kind.",
        f"Check the following before you reply:\n- the date\n\n# Style\n{RULE}\nBe kind.",
        f"**Important:** {RULE}",
        f"Be kind.\r\n{RULE}\r\n",
    ],
)
def test_finds_a_rule_in_any_layout(text):
    assert [c.codes for c in binding(text)] == [("fr",)]
