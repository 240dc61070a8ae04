import pytest

from rotgauge.importers import Exchange, Overlap
from rotgauge.importers.overlap import SHORTEST_SIGN
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api


@pytest.mark.parametrize(
    ("second", "size", "fresh"),
    [
        ("bcdb", SHORTEST_SIGN, "db"),
        ("cd", SHORTEST_SIGN + 1, "d"),
        ("cd", SHORTEST_SIGN - 1, "cd"),
        ("abc", SHORTEST_SIGN, "abc"),
        ("dbc", SHORTEST_SIGN, "dbc"),
    ],
)
def test_only_the_tail_that_a_compaction_kept_is_a_repeat(second, size, fresh):
    overlap = Overlap()

    def new(source, replies):
        call = Call(api=Api.CHAT, body=b"", source=source)
        answers = [(reply, RawResponse(status=200, body=reply.encode() * size)) for reply in replies]
        return "".join(reply for reply, answer in answers if not overlap.repeats(Exchange(call, answer)))

    assert (new("first", "abc"), new("second", second)) == ("abc", fresh)
