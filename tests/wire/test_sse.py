import pytest

from rotgauge.scripted.replies import Say, render
from rotgauge.wire import EndWatch
from tests.builders import NOT_GEMINI


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("size", [1, 2, 7, 30, 100, 100_000])
@pytest.mark.parametrize("api", NOT_GEMINI)
def test_a_stream_ends_with_its_last_chunk_however_it_is_cut(api, newline, size):
    stream = b"".join(render(api, Say("data: [DONE]\n\n", input_tokens=9), True)).replace(b"\n", newline)
    watch = EndWatch()
    *before, last = [watch.ends_with(stream[start : start + size]) for start in range(0, len(stream), size)]
    assert (any(before), last) == (False, True)
