import json

import pytest

from rotgauge.model.context import Api
from rotgauge.wire import for_sampling, without_signed_reasoning
from tests.builders import Dialogue


@pytest.mark.parametrize("api", Api)
def test_only_the_seed_and_the_model_change(api):
    plain = Dialogue(api, "Be brief.", tools=["orders"], temperature=0.3).user("Hi").body()
    body = json.dumps(plain | {"seed": 7}).encode()
    assert json.loads(for_sampling(api, body)) == plain
    assert json.loads(for_sampling(api, body, "other")) == plain | {"model": "other"}


def test_signed_reasoning_goes_and_the_words_stay():
    thinking, text = {"type": "thinking", "thinking": "Hm.", "signature": "s"}, {"type": "text", "text": "Yes."}
    user = {"role": "user", "content": "Hi"}
    history = [user, {"role": "assistant", "content": [thinking]}, {"role": "assistant", "content": [thinking, text]}]
    body = without_signed_reasoning(Api.MESSAGES, json.dumps({"messages": history}).encode())
    assert json.loads(body) == {"messages": [user, {"role": "assistant", "content": [text]}]}
