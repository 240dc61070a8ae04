import threading

import pytest

from rotgauge.judge.client import FAILURES_BEFORE_PAUSE, HOUR, MOST_AT_ONCE, RETRY_SECONDS
from rotgauge.judge.prompts import Prompt
from rotgauge.model.context import Api
from rotgauge.scripted import Say, ScriptedUpstream
from tests.builders import Dialogue
from tests.judge.helpers import Judged, judged, pair
from tests.proxy.harness import PATIENCE, refusing_url


def ask(driver, material="Be kind."):
    return driver.judge.ask(Prompt("conflicts", str(material)))


def test_the_budget_is_for_any_hour():
    with judged(lambda _: pair(), judge_calls=2) as driver:
        assert [bool(ask(driver, key)) for key in (1, 2, 3, 4, 1)] == [True, True, False, False, True]
        assert [is_first for _, is_first in driver.faults] == [True, False]
        assert [call[1] for call in driver.calls] == ["answered", "answered", "skipped", "skipped", "stored"]
        driver.now = HOUR - 1
        assert not ask(driver, 3)
        driver.now = HOUR
        assert ask(driver, 3)
        assert len(driver.model.received) == 3


@pytest.mark.parametrize(
    ("say", "fault"), [(Say("No.", status=401), "ROTGAUGE_JUDGE_KEY"), ("I cannot tell.", "the JSON that was asked")]
)
def test_a_failing_judge_is_left_alone_for_a_while(say, fault):
    with judged(lambda _: say) as driver:
        assert not any(driver.findings(Dialogue(system=f"You sell {n} hats.").user("Hi.")) for n in (0, 0, *range(9)))
        assert len(driver.model.received) == len(driver.faults) == FAILURES_BEFORE_PAUSE
        (first,) = [message for message, is_first in driver.faults if is_first]
        assert fault in first
        driver.model.script, driver.now = lambda _: pair("You sell", "0 hats"), RETRY_SECONDS + 1
        assert driver.findings(Dialogue(system="You sell 0 hats.").user("Hi."))


def test_an_absent_judge_is_named():
    with refusing_url() as url:
        assert ask(driver := Judged(url)) is None
    assert f"The judge at {url} is unreachable" in driver.faults[0][0]


def test_a_slow_judge_is_given_up():
    given_up = threading.Event()
    with judged(lambda _: given_up.wait(PATIENCE) and pair(), judge_timeout=0.05) as driver:
        assert ask(driver) is None
        given_up.set()
    assert "0.05 s" in driver.faults[0][0]


def test_only_so_much_runs_at_once():
    judge, go = Judged("http://127.0.0.1:1").judge, threading.Event()
    started = [judge.start(lambda: go.wait(PATIENCE)) for _ in range(MOST_AT_ONCE + 1)]
    go.set()
    judge.drain()
    assert [future and future.result() for future in started] == [True] * MOST_AT_ONCE + [None]


def test_a_url_that_ends_in_messages_is_asked_in_anthropic_s_api():
    with ScriptedUpstream(lambda _: Say(pair(), input_tokens=321)) as model:
        driver = Judged(f"{model.url}/v1/messages", judge_key="its-own")
        assert len(ask(driver)) == 1
    (received,) = model.received
    assert (received.api, received.path, received.headers["x-api-key"]) == (Api.MESSAGES, "/v1/messages", "its-own")
    assert "authorization" not in received.headers
    assert driver.calls[0][:3] == ("conflicts", "answered", 321)
