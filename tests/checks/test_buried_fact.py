import pytest

from tests.builders import Dialogue, Session, filler, finding, found

CODE = "buried-fact"
FACT, QUESTION = "Invoice INV-7731 is due on Friday.", "When is INV-7731 due?"


def ask(api, fact=FACT, question=QUESTION, share=0.5, size=6000, **settings):
    dialogue = Dialogue(api).user("Load the orders.").tool("orders", filler(int(size * share))).assistant("Done.")
    dialogue.user(f"One more thing. {fact} Go on.").tool("orders", filler(int(size * (1 - share)), 1))
    return Session(**settings).send(dialogue.assistant("Done.").user(question))


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        (FACT, QUESTION),
        ("Ticket 88214 is urgent.", "Who has ticket #88214?"),
        ("We set retry_backoff to nine.", "What is retry_backoff?"),
        ("The blue heron plan costs more.", 'What about the "blue heron" plan?'),
        ("Our contact is Okonkwo.", "What did I say about Okonkwo?"),
        ("Pan Kowalski ma rabat.", "Jaki rabat jest dla Kowalskiego?"),
        ("Склад находится в Воронеже.", "Что я говорил про Воронеж?"),
    ],
)
def test_a_term_only_in_the_middle(api, fact, question):
    buried = finding(ask(api, fact, question), CODE)
    assert buried.severity == "info"
    assert [evidence.quote for evidence in buried.evidence] == [fact]


@pytest.mark.parametrize(("share", "expected"), [(0.17, False), (0.23, True), (0.77, True), (0.83, False)])
def test_the_edges_of_the_middle(api, share, expected):
    assert (CODE in found(ask(api, share=share))) is expected


def test_the_least_size(api):
    size = ask(api).tokens.estimated
    assert CODE in found(ask(api, checks={"buried_min_tokens": size}))
    assert CODE not in found(ask(api, checks={"buried_min_tokens": size + 1}))


@pytest.mark.parametrize(
    ("fact", "question"),
    [
        (FACT, "When is INV-773 due?"),
        (FACT, "When is INV-9999 due?"),
        (FACT, "When is the invoice due?"),
        ("It was in 2024.", "What happened in 2024?"),
        (FACT * 6, QUESTION),
    ],
)
def test_absent_and_common_terms(api, fact, question):
    assert CODE not in found(ask(api, fact, question))


@pytest.mark.parametrize(("start", "end"), [(FACT, "Done."), ("Help.", FACT)])
def test_a_term_that_is_also_near_an_end(api, start, end):
    dialogue = Dialogue(api, start).user("Load.").tool("orders", f"{filler(3000)}\n{FACT}\n{filler(3000, 1)}")
    assert CODE not in found(Session().send(dialogue.assistant(end).user(QUESTION)))


@pytest.mark.parametrize("material", [filler(3000), "The tenant shall keep the garden in good order. " * 300])
def test_material_and_question_in_one_message(api, material):
    record = Session().send(Dialogue(api).user(f"{material}\n{FACT}\n{material}\n{QUESTION}"))
    assert finding(record, CODE).evidence[0].quote == FACT


def test_a_tool_loop_is_judged_as_if_each_turn_were_first_seen(api):
    def loop():
        return Dialogue(api).user("Load.").tool("orders", filler(3000)).assistant("Done.").user(FACT)

    session, outcomes = Session(), []
    # The mention comes, goes with a rewind, and comes again.
    for results in (["a"], ["a", "b"], ["a", "b", "INV-7731"], ["a", "b", "c"], ["a", "b", "c", "INV-7731"]):
        dialogue = loop().tool("orders", filler(3000, 1)).assistant("Done.").user(QUESTION)
        for result in results:
            dialogue.tool("orders", result)
        outcomes.append(CODE in found(session.send(dialogue)))
    assert outcomes == [True, True, False, True, False]
