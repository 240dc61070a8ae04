import pytest

from bench.figures.probe import whole_probe
from rotgauge.experiments import ExperimentError, Runner, replying
from rotgauge.experiments.probe import (
    QUESTION,
    SYSTEM,
    Probe,
    Requests,
    RequestTemplate,
    generated,
    generated_fact,
    lines,
    page,
)
from rotgauge.model.context import Api
from rotgauge.settings import Settings


@pytest.fixture
def requests():
    return Requests(RequestTemplate(api=Api.CHAT, model="scripted"), SYSTEM, QUESTION, generated(0), Settings(), None)


def run(requests, model, **keywords):
    probe = Probe(requests, samples=4, **keywords)
    runner = Runner(lambda api, body: model(requests.size_of(body), body), Settings())
    return probe.run(runner), runner.spent, probe.spend()


def up_to(knee):
    return lambda size, body: replying("ACK: Wait." if size <= knee else "Wait.", size)


def said(result):
    return "\n".join(text for text, _ in lines(result))


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_whole_search_finds_the_knee(noise):
    assert whole_probe(1, noise)


@pytest.mark.parametrize(("knee", "usable"), [(1300, 1250), (2700, 2500), (3900, 3500), (9000, 4000), (0, None)])
def test_the_search_narrows_the_gap_within_what_it_stated(requests, knee, usable):
    result, spent, stated = run(requests, up_to(knee), ceiling=4000, fact=generated_fact(0))
    assert result.usable_tokens == usable
    assert spent.requests <= stated.requests
    assert spent.input_tokens <= stated.input_tokens


def test_given_sizes_cost_what_was_stated(requests):
    _, spent, stated = run(requests, up_to(1000), sizes=[2000, 1000])
    assert spent.requests == stated.requests == 36
    assert spent.input_tokens == pytest.approx(stated.input_tokens, rel=0.03)


def test_a_cut_too_small_to_see_in_one_request_shows_beside_the_smaller_sizes(requests):
    def model(size, body):
        return replying("ACK: Wait." if size <= 1500 else "Wait.", min(size, 1500))

    result, _, _ = run(requests, model, sizes=[1000, 2000])
    assert (result.verdict, result.usable_tokens, result.limited_by) == ("holds", 1000, "truncated")


def test_a_frugal_tokenizer_is_no_truncation(requests):
    result, _, _ = run(requests, lambda size, body: replying("ACK: Wait.", round(0.75 * size)), sizes=[1000, 2000])
    assert (result.usable_tokens, result.limited_by) == (2000, None)


def test_a_reminder_that_any_text_equals_is_not_advised(requests):
    def model(size, body):
        return replying("ACK: Wait." if size < 500 or b"Carry on" in body else "Wait.")

    result, _, _ = run(requests, model, sizes=[1000])
    assert (result.recovery.reminder, result.recovery.beats_placebo) == (1, False)
    assert "--remedy" not in said(result)
    assert "reports no usage" in said(result)


@pytest.mark.parametrize(("answers", "verdict"), [(0, None), (5, "holds"), (28, "dilution")])
def test_ctrl_c_leaves_a_report_of_what_was_measured(requests, answers, verdict):
    left = iter(range(answers))

    def model(size, body):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return up_to(1200)(size, body)

    result, _, _ = run(requests, model, ceiling=8000)
    assert (result.partial, result.verdict) == (True, verdict)
    assert sum(cell.samples for cell in result.cells) == answers
    assert "stopped early" in said(result)
    assert "stopped early" in page(result)


def test_a_size_must_have_room_for_filler(requests):
    with pytest.raises(ExperimentError, match="no room for filler"):
        Probe(requests, samples=1, sizes=[requests.smallest - 1])
    assert Probe(requests, samples=1, sizes=[requests.smallest]).sizes == [0, requests.smallest]
    assert b"order 10000" in requests.plain(requests.smallest)
