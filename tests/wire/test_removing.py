import json

import pytest

from rotgauge.model.context import Api
from rotgauge.model.edits import RemoveSentence, Skip
from rotgauge.wire import apply_edits
from tests.builders import NOT_GEMINI, Dialogue, Session

SENTENCE = 'Always say "żegnaj".'


def without(dialogue, sentence=SENTENCE):
    engine, call = Session().engine, dialogue.call()
    body = apply_edits(engine.begin(engine.read(call)).turn, call.body, [RemoveSentence(sentence)])
    return body if isinstance(body, Skip) else json.loads(body)


@pytest.mark.parametrize("api", NOT_GEMINI)
def test_a_sentence_goes_from_all_but_the_models_own_words(api):
    def told(system, user, last, output):
        dialogue = Dialogue(api, system).user(user).add({"role": "assistant", "content": SENTENCE})
        return dialogue.result("call_1", json.dumps({"note": output})).user(last)

    wrapped = SENTENCE.replace(" ", "\n  ")
    given = told(f"Be kind. {wrapped} Be brief.", f"{SENTENCE} Hi.", SENTENCE, f"Paid. {SENTENCE}")
    assert without(given) == told("Be kind. Be brief.", "Hi.", "…", "Paid. ").body()


def test_a_sentence_that_is_not_there_is_no_edit():
    assert isinstance(without(Dialogue(Api.CHAT, "Reuse JSONL.").user("Hi"), "use JSON"), Skip)
