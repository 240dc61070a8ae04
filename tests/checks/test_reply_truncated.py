import pytest

from rotgauge.scripted.replies import Say
from tests.builders import Dialogue, Session, finding, found


def limited(api, tokens):
    return Dialogue(api, **{"max_output_tokens" if api == "responses" else "max_tokens": tokens}).user("Tell a story.")


def test_a_reply_that_hit_its_limit(api):
    record = Session().send(limited(api, 5), Say("Once upon a time", cut_off=True, input_tokens=12))
    cut = finding(record, "reply-truncated")
    assert (cut.severity, cut.message) == ("warning", "The reply was cut off after 5 tokens. The request allows 5.")
    assert record.truncations == ("reply",)


@pytest.mark.parametrize(
    ("limit", "cut_off", "level"), [(0, True, None), (1, True, None), (2, True, "warning"), (5, False, None)]
)
def test_a_cache_warm_up_and_a_whole_reply_are_left_alone(api, limit, cut_off, level):
    assert found(Session().send(limited(api, limit), Say("On", cut_off=cut_off))).get("reply-truncated") == level
