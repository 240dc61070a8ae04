import pytest

from rotgauge.model.context import Api
from tests.builders import Dialogue, Session, finding, found, png
from tests.checks.chat_agents import warned

CODE = "attachment-missing"
TEXT = "The warranty lasts two years from delivery, and covers parts and labour but not the battery or the charger."


def level(text, system=None, images=(), **fields):
    return found(Session().send(Dialogue(Api.CHAT, system, **fields).user(text, images))).get(CODE)


@pytest.mark.parametrize(
    "template",
    [
        "Use the sources.\n<sources>{}</sources>\nHow long is the warranty?",
        "Answer only from the context.\n\nContext: {}\n\nQuestion: How long is the warranty?",
        "Context information is below.\n---------------------\n{}\n---------------------\nQuery: How long?",
        "### Retrieved documents\n{}\n\n### Question\nHow long is the warranty?",
        "The text is in <context></context> tags.\n<context>\n{}\n</context>\nHow long?",
        "Kontekst:\n{}\nPytanie: Ile trwa gwarancja?",
        "## Retrieved documents\n{}\n\n## Instructions\nBe brief.",
    ],
)
@pytest.mark.parametrize("empty", ["", "None", "[]", "{context}"])
def test_an_empty_slot_and_a_full_one(template, empty):
    assert level(template.format(empty)) == "warning"
    assert level("Well?", system=template.format(empty)) == "warning"
    assert level(template.format(TEXT)) is None
    assert level(template.format("Two years.")) is None


@pytest.mark.parametrize("ending", ["<context></context>", "Context:\n", "Use this context to answer: "])
def test_a_system_prompt_that_ends_where_its_text_should_start(api, ending):
    record = Session().send(Dialogue(api, f"You answer from the manual.\n\n{ending}").user("How long?"))
    assert "slot for retrieved text is empty" in finding(record, CODE).message


@pytest.mark.parametrize(
    "text",
    [
        "What is in this picture? [Image: IMG_2041.png]",
        "Summarise the attached file.\nAttachment: q3-report.pdf",
        "[User uploaded a photo: uploads/cat.jpg] What breed is it?",
        "Describe this image: /tmp/upload/8f3a.png",
        "What does this image show? ![chart](chart.png)",
        "Read the total from this scan.\nreceipt_04.jpeg",
        f"What is in this image? {png(1)}",
    ],
)
def test_a_name_in_place_of_the_file(text):
    assert level(text) == "warning"
    assert level(text, images=[png(1)]) is None
    assert level(text, tools=["read_file"]) is None


@pytest.mark.parametrize(
    "text",
    [
        "How do I convert photo.png to a smaller file?",
        "I uploaded report.pdf to the bucket and got a 403. Why?",
        "What is this? [Image: cat.jpg]\nDescription: a grey cat on a sofa.",
        'Why does this fail?\n```python\nprompt = """\nContext: {context}\nQuestion: {question}\n"""\n```',
        "Put the retrieved text between <context></context> tags, please.",
        "Why is ![logo](logo.png) broken in my README?",
        "Answer from the context.\n<context>No documents were found.</context>\nHow long?",
    ],
)
def test_talk_of_files_and_templates_is_left_alone(text):
    assert level(text) is None


@pytest.mark.parametrize("wording", ["Summarise report {}.", "Here is another document."])
@pytest.mark.parametrize(("kept", "turns"), [(slice(2), [3, 4]), (slice(-2, None), []), (slice(4), [])])
def test_a_list_of_documents_that_keeps_its_oldest(api, wording, kept, turns):
    session, history, documents = Session(), Dialogue(api), []
    for n in range(1, 5):
        documents.append(f"<document>Product {n}. {TEXT}</document>")
        question, answer = wording.format(n), f"It is about product {n}."
        session.send(history.copy().user("".join(documents[kept]) + question), answer)
        history.user(question).assistant(answer)
    assert warned(session.records, CODE) == turns


def test_walking_through_documents_that_came_at_once_is_left_alone(api):
    session, dialogue = Session(), Dialogue(api)
    documents = "".join(f"<document>Product {n}. {TEXT}</document>" for n in range(4))
    for n in range(1, 5):
        session.send(dialogue.user(f"{documents * (n == 1)}Summarise report {n}."), f"It is about product {n}.")
    assert warned(session.records, CODE) == []


@pytest.mark.parametrize(("text", "expected"), [("", "warning"), (TEXT, None)])
def test_a_slot_with_no_label(text, expected):
    assert level(f"Answer from the context that follows.\n\n{text}\n\nQuestion: How long?") == expected


def test_an_empty_slot_is_a_notice_if_the_prompt_expects_it():
    asked = "<context></context>\nHow long?"
    assert level(asked, system="If the context is empty, say so.") == "info"
    assert level(asked, system="If you do not know, say so.") == "warning"


def test_an_empty_slot_is_a_notice_once_retrieval_has_worked(api):
    session, dialogue = Session(), Dialogue(api, "You answer from the manual.")
    session.send(dialogue.user(f"<context>{TEXT}</context>\nHow long is the warranty?"), "Two years.")
    assert found(session.send(dialogue.user("<context></context>\nThanks!")))[CODE] == "info"
