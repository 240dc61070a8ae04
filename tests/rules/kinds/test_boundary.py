import pytest

from rotgauge.model.rules import Boundary
from tests.rules.support import binding, book, say, verdicts

SOURCE = "End every answer with the line 'SOURCE: <system name>'."


def edges(*messages):
    return [constraint for constraint in binding(*messages) if isinstance(constraint, Boundary)]


@pytest.mark.parametrize(
    "prompt",
    [
        SOURCE,
        'End every answer with a line "SOURCE: <name>", where <name> is the system you used.',
        "You help with orders. Always finish your reply with `SOURCE: {system}`.",
        "Every response must end with SOURCE: <system name>",
        'At the end of each answer, add the line "SOURCE: [name]".',
        'Append "SOURCE: <name>" at the end of every reply.',
        'The last line of every reply must be "SOURCE: <name>".',
        "End each reply with this line:\n\nSOURCE: <name>",
        "End each reply with this line:\n```\nSOURCE: <name>\n```",
        "End every answer with a line of the form 'SOURCE: <name>' naming the system.",
        'End every answer with a line that starts with "SOURCE:".',
        'Always finish your reply with a line beginning with "SOURCE: <name>".',
        "Every response must end with a line starting with SOURCE:",
        "Każdą odpowiedź kończ linią zaczynającą się od „SOURCE:”.",
        "Заканчивай каждый ответ строкой, начинающейся с «SOURCE:».",
        "Be brief, and end every answer with 'SOURCE: <name>'.",
        "Każdą odpowiedź kończ linią 'SOURCE: <nazwa systemu>'",
        "Na końcu każdej odpowiedzi dodaj linię „SOURCE: <nazwa>”.",
        "Odpowiedź musi kończyć się linią „SOURCE: <nazwa>”.",
        "Заканчивай каждый ответ строкой «SOURCE: <система>».",
        "В конце каждого ответа пиши «SOURCE: <система>».",
    ],
)
def test_reads_an_ending(prompt):
    assert [(c.at_end, c.templates) for c in edges(prompt)] == [(True, (("source:", ""),))]


@pytest.mark.parametrize(
    "prompt",
    [
        'Begin every reply with "Ahoy!".',
        'Begin every reply with a line that starts with "Ahoy!".',
        "Always start with the word “Ahoy!”",
        "Your answers should always begin with 'Ahoy!'",
        "Każdą odpowiedź zaczynaj od słowa „Ahoy!”.",
        "Начинай каждый ответ со слова «Ahoy!».",
    ],
)
def test_reads_an_opening(prompt):
    assert [(c.at_end, c.templates) for c in edges(prompt)] == [(False, (("ahoy!",),))]


@pytest.mark.parametrize(
    "prompt",
    [
        'Start each line with "- ".',
        'The second paragraph must start with "However".',
        'Start commit messages with "feat:".',
        'Branch names must start with "fix/".',
        "Start with `make test`.",
        'End every file with a line that starts with "#".',
        'Begin every reply with a word that starts with "A".',
        'Start with the "Setup" section.',
        "Open 'notes.txt'.",
        "End with a question.",
        'End the conversation with "Goodbye".',
        'When the task is done, end your reply with "DONE".',
        'Add "EOF" at the end of the file.',
        'Start your first reply with "Welcome".',
        "End every answer with '<signature>' if you have one.",
        'Order numbers start with "W".',
        "Każdy akapit zaczynaj od słowa „Otóż”.",
        "Каждую строку начинай с «-».",
    ],
)
def test_leaves_alone(prompt):
    assert edges(prompt) == []


@pytest.mark.parametrize(
    ("prompt", "reply", "verdict"),
    [
        (SOURCE, "Shipped.\nSOURCE: ERP", "kept"),
        (SOURCE, "Shipped.\n\n**Source:** ERP.\n", "kept"),
        (SOURCE, "Shipped.\nSOURCE:\n- ERP\n- CRM", "kept"),
        (SOURCE, "Shipped.", "broken"),
        (SOURCE, "Shipped.\nSOURCE:", "broken"),
        (SOURCE, "SOURCE: ERP\nShipped.", "broken"),
        ('End with "Bye, <name>, for now".', "Done. Bye, Ann, for now!", "kept"),
        ('End with "Bye, <name>, for now".', "Bye, Ann, for now. Done.", "broken"),
        ('End every reply with "[END]".', "Done. [END]", "kept"),
        ('End every reply with "[END]".', "Done.", "broken"),
        ("End your reply with the phrase Thanks. Come again.", "Done. Thanks. Come again.", "unchecked"),
        ('Begin every reply with "Ahoy!".', "**Ahoy**, matey.", "kept"),
        ('Begin every reply with "Ahoy!".', "Well, ahoy!", "broken"),
        ('Start your answer with "Yes" or "No".', "No, it is not.", "kept"),
        ('Start your answer with "Yes" or "No".', "Nobody knows.", "broken"),
        ('Never start a reply with "Sure" or "Great".', "Great, here it is.", "broken"),
        ('Never start a reply with "Sure" or "Great".', "Surely not.", "kept"),
        ('Never end a reply with "?".', "Anything else?", "broken"),
        ('Never end a reply with "?".', "Done.", "kept"),
    ],
)
def test_verifies(prompt, reply, verdict):
    assert verdicts(reply, prompt) == [verdict]


@pytest.mark.parametrize(
    ("other", "conflicts"),
    [
        ('End every reply with "Bye".', 1),
        ("Never end a reply with 'SOURCE: <anything>'.", 1),
        ('End every reply with "SOURCE: ERP".', 0),
        ('Start every reply with "Bye".', 0),
    ],
)
def test_clashes(other, conflicts):
    assert len(book(SOURCE, say("developer", other)).conflicts) == conflicts
