import pytest

from rotgauge.importers import Exchange, Overlap
from rotgauge.importers.overlap import MIN_DISTINCTIVE_BYTES
from rotgauge.model.call import Call, RawResponse
from rotgauge.model.context import Api


@pytest.mark.parametrize(
    ("second", "size", "fresh"),
    [
        ("bcdb", MIN_DISTINCTIVE_BYTES, "db"),
        ("cd", MIN_DISTINCTIVE_BYTES + 1, "d"),
        ("cd", MIN_DISTINCTIVE_BYTES - 1, "cd"),
        ("abc", MIN_DISTINCTIVE_BYTES, "abc"),
        ("dbc", MIN_DISTINCTIVE_BYTES, "dbc"),
    ],
)
def test_only_the_tail_that_a_compaction_kept_is_a_repeat(second, size, fresh):
    overlap = Overlap()

    def new(source, replies):
        call = Call(api=Api.CHAT, body=b"", source=source)
        answers = [(reply, RawResponse(status=200, body=reply.encode() * size)) for reply in replies]
        return "".join(reply for reply, answer in answers if not overlap.repeats(Exchange(call, answer)))

    assert (new("first", "abc"), new("second", second)) == ("abc", fresh)
