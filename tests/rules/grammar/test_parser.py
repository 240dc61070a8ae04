import pytest

from rotgauge.rules.grammar import Force, Scope, parse, sentences


def clauses(text):
    return [clause for sentence in sentences(text) for clause in parse(sentence)]


@pytest.mark.parametrize(
    "text", ["The reply was in French.", "Why do you answer in French?", "I write in French.", "Он пишет по-русски."]
)
def test_a_statement_or_question_is_no_directive(text):
    assert clauses(text) == []


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("Answer in French.", Scope.REPLY),
        ("Use French.", Scope.IMPLIED),
        ("Write a sonnet in French.", Scope.WORK),
        ("Write each heading in French.", Scope.PART),
        ("In commit messages, use French.", Scope.OTHER),
        ("## Commit messages\nUse French.", Scope.OTHER),
        ("Create a file and write it in French.", Scope.OTHER),
    ],
)
def test_scope(text, scope):
    assert clauses(text)[-1].scope is scope


@pytest.mark.parametrize(
    "text",
    [
        "If asked, use French.",
        "Use French when asked.",
        "Use French, unless asked not to.",
        "Use French. The only exception is legal matters.",
        "Use French. But if asked, do not.",
        "For refunds, use French.",
        "By default, use French.",
        "You may use French.",
        "When the user is angry:\n- Use French.",
        "- If asked, apologise. Use French.",
        "Если попросят, пиши по-французски.",
    ],
)
def test_a_condition_or_an_exception_weakens_a_directive(text):
    (clause,) = [clause for clause in clauses(text) if clause.has("language")]
    assert clause.force is Force.CONDITIONAL


def test_a_condition_reaches_only_its_own_clause():
    forces = [clause.force for clause in clauses("Answer in French, and if you are unsure, say so.")]
    assert forces == [Force.BINDING, Force.CONDITIONAL]


def test_negation_passes_through_or_but_not_and():
    assert [c.negated for c in clauses("Do not use tables or answer in French.")] == [True, True]
    assert [c.negated for c in clauses("Do not use tables, and answer in French.")] == [True, False]


def test_a_negating_lead_in_stays_with_the_wording():
    assert clauses("Do not:\n- use tables")[-1].wording == "Do not: use tables"


@pytest.mark.parametrize(
    ("text", "standing"),
    [
        ("Answer in French.", False),
        ("Give me three answers in French.", False),
        ("From now on, answer in French.", True),
        ("Write every reply in French.", True),
        ("Keep your answers in French.", True),
        ("Od teraz odpowiadaj po francusku.", True),
        ("Впредь отвечай по-французски.", True),
    ],
)
def test_standing(text, standing):
    assert clauses(text)[-1].standing is standing
