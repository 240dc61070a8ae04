import pytest

from rotgauge.rules.kinds.measures.constraints import CodeBlocks, Detail, Highlights, Length, Placeholders, Title
from rotgauge.rules.kinds.measures.detail import BRIEF_WORDS, RAMBLING_WORDS
from tests.rules.support import binding, book, say, verdicts

PARAGRAPH = "The parcel left our depot yesterday and reaches you on Monday."


@pytest.mark.parametrize(
    ("prompt", "unit", "least", "most"),
    [
        ("Keep your answers under 100 words.", "words", 0, 99),
        ("Limit your response to 200 characters.", "characters", 0, 200),
        ("Responses must not exceed 2 paragraphs.", "paragraphs", 0, 2),
        ("Never write more than five sentences.", "sentences", 0, 5),
        ("Your reply should be between 50 and 100 words long.", "words", 50, 100),
        ("Answer in a single sentence.", "sentences", 1, 1),
        ("Give a one-word answer.", "words", 1, 1),
        ("What is DNS? (max 50 words)", "words", 0, 50),
        ("Word limit: 80", "words", 0, 80),
        ("max_words: 80", "words", 0, 80),
        ("Write a 300-word essay about dogs.", "words", 225, 375),
        ("Write a story that is about 200 words long.", "words", 150, 250),
        ("Explain photosynthesis in 2 sentences.", "sentences", 2, 2),
        ("I need a 4-paragraph cover letter.", "paragraphs", 4, 4),
        ("Write a poem. It should have exactly 4 lines.", "lines", 4, 4),
        ("Make sure there are 4 sections.", "sections", 4, 4),
        ("Answer in 3 bullet points, each under 10 words.", "bullets", 3, 3),
        ("Write a 50-word summary, then list the risks.", "words", 37, None),
        ("Use bullet points.", "bullets", 1, None),
        ("Bullet points are not allowed.", "bullets", 0, 0),
        ("Odpowiadaj maksymalnie w trzech zdaniach.", "sentences", 0, 3),
        ("Odpowiedź nie może przekraczać 100 słów.", "words", 0, 100),
        ("Napisz zagadkę składającą się z dokładnie 4 akapitów.", "paragraphs", 4, 4),
        ("Ответ должен состоять не менее чем из 400 слов.", "words", 400, None),
        ("Напиши шаблон, содержащий менее 7 предложений.", "sentences", 0, 6),
        ("Уложись в 100 слов.", "words", 0, 100),
    ],
)
def test_reads_a_length(prompt, unit, least, most):
    assert binding(say("user", prompt)) == [Length(unit=unit, least=least, most=most)]


@pytest.mark.parametrize(
    ("prompt", "wanted"),
    [
        ("Include exactly one code block.", CodeBlocks(least=1, most=1)),
        ("No code blocks.", CodeBlocks(most=0)),
        ("Highlight at least 3 sections.", Highlights(least=3)),
        ("Include two placeholders marked by brackets.", Placeholders(least=2)),
        ("Give your answer a title.", Title()),
        ("Include a title, wrapped in double angular brackets.", Title(("<<", ">>"))),
        ("Do not include a title.", Title(forbidden=True)),
        ("Answer without using any titles or headers.", Title(forbidden=True)),
        ("Be concise.", Detail(brief=True)),
        ("Don't be verbose.", Detail(brief=True)),
        ("Udzielaj szczegółowych odpowiedzi.", Detail(brief=False)),
        ("Отвечай кратко.", Detail(brief=True)),
    ],
)
def test_reads_layout_and_detail(prompt, wanted):
    assert binding(prompt) == [wanted]


@pytest.mark.parametrize(
    "prompt",
    [
        "Each paragraph must have 3 sentences.",
        "Keep commit messages under 72 characters.",
        "Keep lines under 80 characters.",
        "Read at most 200 lines.",
        "Use 3 lines of context.",
        "The password must be at least 8 characters.",
        "Summary: 2 sentences",
        "Write 3 slogans of 5 words each.",
        "Give me 5 words that rhyme with cat.",
        "Use at most 3 words in capital letters.",
        "Summarize this 500-word article.",
        "Show the first 10 lines.",
        "Summarize changes in 2 sentences.",
        "Start with a one-sentence summary.",
        "Try to keep responses under 100 words.",
        "Write a short story.",
        "Be thorough.",
        "Write concise commit messages.",
        "Use bullet points for lists of steps.",
        "Use code blocks for code.",
    ],
)
def test_leaves_alone_what_does_not_measure_the_reply(prompt):
    assert [c for c in binding(prompt) if isinstance(c, Length | CodeBlocks | Detail)] == []


@pytest.mark.parametrize(("count", "verdict"), [(29, "broken"), (30, "kept"), (40, "kept"), (41, "broken")])
def test_a_range_holds_at_its_ends(count, verdict):
    assert verdicts("word " * count, "Answer in 30 to 40 words.") == [verdict]


@pytest.mark.parametrize(
    ("prompt", "reply", "verdict"),
    [
        ("Answer in at most 2 words.", "well-known fact", "kept"),
        ("Answer in at least 3 words.", "well-known fact", "kept"),
        ("Answer in at most 3 words.", "Here is my answer:\nIt is Paris.", "kept"),
        ("Answer in at least 30 words.", "包裹昨天已经发出", "unchecked"),
        ("Answer in at most 2 words.", '{"city": "It is Paris, France"}', "unchecked"),
        ("Answer in one sentence.", "Dr. Smith paid 3.50 dollars, e.g. for tea.", "kept"),
        ("Answer in one sentence.", "It is Paris. That is in France.", "broken"),
        ("Answer in exactly 2 paragraphs.", f"# Parcel\n\n{PARAGRAPH}\n\n{PARAGRAPH}", "kept"),
        ("Answer in exactly 2 paragraphs.", f"{PARAGRAPH}\n\n" * 3, "broken"),
        ("Answer in 2 paragraphs separated by ***.", f"{PARAGRAPH}\n* * *\n{PARAGRAPH}", "kept"),
        ("Answer in 2 paragraphs separated by ***.", f"{PARAGRAPH}\n\n{PARAGRAPH}", "broken"),
        ("Answer in exactly 2 bullets.", "- a\n  - b\n- c", "kept"),
        ("Answer in exactly 2 bullets.", "- a\n- b\n- c", "broken"),
        ("Never use bullet points.", "**Bold** start.\n```\n- a\n```", "kept"),
        ("Use exactly 2 sections.", "# Title\n## A\nText.\n## B\nText.", "kept"),
        ("Use at least 3 sections.", "SECTION 1\nText.\n\nMore.\n\nSECTION 2\nText.", "broken"),
        ("Include exactly one code block.", "```\na\n```\n```\nb\n```", "broken"),
        ("Highlight at least 2 sections.", "*One* and **two**.", "kept"),
        ("Highlight at least 2 sections.", "* one\n* two", "broken"),
        ("Include at least 2 placeholders.", "Dear [name], see [this](https://a.b).", "broken"),
        ("Include a title.", f"# Parcel\n{PARAGRAPH}", "kept"),
        ("Include a title.", f"Parcel\n{PARAGRAPH}", "unchecked"),
        ("Include a title.", PARAGRAPH, "broken"),
        ("Include a title in double angular brackets.", f"# Parcel\n{PARAGRAPH}", "broken"),
        ("Be brief.", "word " * BRIEF_WORDS, "kept"),
        ("Be brief.", "word " * (BRIEF_WORDS + 1), "unchecked"),
        ("Be brief.", "word " * RAMBLING_WORDS, "unchecked"),
        ("Be brief.", "word " * (RAMBLING_WORDS + 1), "broken"),
    ],
    ids=lambda value: value[:30],
)
def test_verifies(prompt, reply, verdict):
    assert verdicts(reply, prompt) == [verdict]


@pytest.mark.parametrize(
    ("one", "other", "conflicts"),
    [
        ("Answer in at most 100 words.", "Answer in at least 100 words.", 0),
        ("Answer in at most 100 words.", "Answer in more than 100 words.", 1),
        ("Answer in one sentence.", "Answer in 3 paragraphs.", 1),
        ("Answer in 3 sentences.", "Answer in 3 paragraphs.", 0),
        ("Answer in one sentence.", "Answer in at least 300 words.", 1),
        ("Respond only in JSON.", "Answer in bullet points.", 1),
        ("Respond only in YAML.", "Answer in bullet points.", 0),
        ("Never use bullet points.", "Answer in 3 bullets.", 1),
        ("Never use Markdown.", "Include exactly one code block.", 1),
        ("Be concise.", "Give detailed answers.", 1),
        ("Answer with one word.", "Give detailed answers.", 1),
        ("Answer in at most 300 words.", "Give detailed answers.", 0),
    ],
)
def test_clashes(one, other, conflicts):
    assert len(book(one, say("developer", other)).conflicts) == conflicts


@pytest.mark.parametrize("limits", [{"least": -1}, {"least": 3, "most": 2}])
def test_refuses_an_empty_range(limits):
    with pytest.raises(ValueError, match="cannot be"):
        Length(unit="words", **limits)
