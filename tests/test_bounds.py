"""Caches that clients can fill."""

import io

import pytest

from rotgauge.proxy import Outputs, outputs
from rotgauge.scripted import ScriptedUpstream
from rotgauge.settings import Settings
from rotgauge.telemetry import Log, Metrics
from rotgauge.telemetry.labels import LabelLimiter
from rotgauge.telemetry.shared import SharedLabelLimiter
from rotgauge.text.caching import short_cache
from tests.proxy.harness import BODY, CHAT


@pytest.mark.parametrize(("length", "calls"), [(9, 1), (10, 1), (11, 2)])
def test_long_text_is_not_cached(length, calls):
    seen = []
    function = short_cache(4, longest=10)(lambda text: seen.append(text) or len(text))
    assert ([function("x" * length) for _ in range(2)], len(seen)) == ([length] * 2, calls)


@pytest.mark.parametrize(("others", "lines"), [(outputs.MAX_WARNINGS - 1, 1), (outputs.MAX_WARNINGS, 2)])
def test_only_so_many_warnings_are_remembered(monkeypatch, others, lines):
    monkeypatch.setattr(outputs, "monotonic", lambda: 0.0)
    stream = io.StringIO()
    sink = Outputs(Metrics(Settings()), Log(Settings(), stream))
    for message in ("first", *map(str, range(others)), "first"):
        sink.warn(message)
    assert stream.getvalue().count("first") == lines


def test_a_scripted_upstream_can_keep_no_request():
    upstream = ScriptedUpstream(remember=False)
    assert (upstream.answer(CHAT, {}, BODY)[0], upstream.received) == (200, [])


def test_workers_give_out_the_labels_that_one_process_would(tmp_path):
    alone, workers = LabelLimiter(3, ["named"]), [SharedLabelLimiter(3, ["named"], tmp_path) for _ in range(3)]
    names = [(agent, f"m{model}") for model in range(6) for agent in ("named", "a", "other", "b", "ż\n", "c", "d")]
    for number, pair in enumerate(names):
        assert workers[number % 3].labels(*pair) == alone.labels(*pair)
    (file,) = tmp_path.iterdir()
    size = file.stat().st_size
    assert {workers[number % 3].labels(f"a{number}", f"x{number}") for number in range(50)} == {("other", "other")}
    assert file.stat().st_size == size
