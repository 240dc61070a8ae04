import json
import threading

import pytest
from msgspec import structs

from rotgauge.experiments import (
    ExperimentError,
    Grader,
    Runner,
    SampleResult,
    Spend,
    Trial,
    cost,
    inspect,
    replayable,
    replying,
)
from rotgauge.model.context import Api
from rotgauge.model.reply import Reply, Stop
from rotgauge.settings import Settings

RULE = 'Begin every reply with "Ahoy".'


def body(text="Hello", system=RULE):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    return json.dumps({"model": "m", "messages": messages}).encode()


def grader(expect=None, system=RULE):
    return Grader(inspect(Api.CHAT, body(system=system), Settings()).turn, expect)


def trial(text="Hello", expect=None):
    return Trial(Api.CHAT, body(text), grader(expect), text)


def giving(*replies):
    rest = iter(replies)

    def send(api, body):
        reply = next(rest)
        if isinstance(reply, BaseException):
            raise reply
        return replying(reply) if isinstance(reply, str) else reply

    return send


def cut(text):
    return structs.replace(replying(text), stop=Stop.LENGTH)


def test_replies_are_graded_by_the_rules_or_the_pattern():
    assert [grader()(replying(text)) for text in ("Ahoy there", "Hello")] == [True, False]
    assert [grader("^Paris")(replying(text)) for text in ("\nParis.", "Ahoy")] == [True, False]


@pytest.mark.parametrize(("expect", "cause"), [(None, "no rule"), ("(", "not a regular"), ("", "empty")])
def test_a_grader_needs_something_to_grade_by(expect, cause):
    with pytest.raises(ExperimentError, match=cause):
        grader(expect, system="You help.")


def test_half_a_reply_is_judged_only_by_its_start():
    assert [grader("^Ahoy")(cut(text)) for text in ("Ahoy and", "Hello and", "Ah", "")] == [True, False, None, None]
    for loose in (r"^\W*Ahoy", r"(?i)\A\s*ahoy", r"^\w+!"):
        assert [grader(loose)(cut(text)) for text in ("Ahoy! It", "It is")] == [True, False]
    for anywhere in ("Paris", "^.*Paris", "(?m)^Paris"):
        assert [grader(anywhere)(cut(text)) for text in ("Paris and", "It is")] == [None, None]


@pytest.mark.parametrize(
    ("reply", "outcome", "sent"),
    [
        (replying("Hello", input_tokens=25), SampleResult.TRUNCATED, 1),
        (Reply(status=400, stop=Stop.OVERFLOW), SampleResult.REFUSED, 1),
        (Reply(status=400, stop=Stop.ERROR), SampleResult.FAILED, 1),
        (Reply(status=500, stop=Stop.ERROR), SampleResult.FAILED, 3),
        (Reply(status=200, stop=Stop.REFUSAL), SampleResult.DECLINED, 5),
        (cut("Hello"), SampleResult.CUT_OFF, 5),
        (replying(""), SampleResult.UNTESTED, 5),
    ],
)
def test_what_is_no_answer_is_no_broken_rule(reply, outcome, sent):
    done = []
    runner = Runner(lambda *_: reply, Settings(disable=["upstream-truncated"]), lambda _, more: done.append(more))
    tally = runner.one(trial("order 17 shipped. " * 1000), 5)
    assert (tally.outcome, tally.samples, tally.rate, runner.spent.requests) == (outcome, 0, None, sent)
    assert tally.detail
    assert sum(done) == 5


def test_requests_that_share_a_prefix_stay_together():
    asked = []

    def send(api, body):
        asked.append(json.loads(body)["messages"][1]["content"])
        return replying("Ahoy" if asked[-1] == "long b" else "No")

    tallies = Runner(send, Settings()).run([trial("long b"), trial("short"), trial("long a")], 2)
    assert asked == ["long a", "long a", "long b", "long b", "short", "short"]
    assert [tally.passed for tally in tallies] == [2, 0, 0]


@pytest.mark.parametrize("ending", [KeyboardInterrupt(), ExperimentError("No credit.")])
def test_an_early_end_keeps_the_samples_and_sends_no_more(ending):
    runner = Runner(giving("Ahoy", "No", ending), Settings())
    first, second = runner.run([trial("a"), trial("b")], 5)
    assert (first.passed, first.samples, second.outcome) == (1, 2, SampleResult.NOT_RUN)
    assert runner.stopped
    assert runner.interrupted == isinstance(ending, KeyboardInterrupt)
    assert runner.one(trial(), 5).outcome is SampleResult.NOT_RUN


def test_a_fault_before_any_reply_is_raised():
    with pytest.raises(ExperimentError, match="Wrong key"):
        Runner(giving(ExperimentError("Wrong key.")), Settings()).one(trial(), 5)


def test_copies_go_at_once_after_the_first():
    together, sent = threading.Barrier(3, timeout=10), []

    def send(api, body):
        sent.append(body)
        if len(sent) > 1:
            together.wait()
        return replying("Ahoy")

    assert Runner(send, Settings(), parallel=3).one(trial(), 7).passed == len(sent) == 7


def test_the_cost_counts_every_sample():
    assert cost([trial(), trial()], 3, Settings()) == Spend(6, 6 * inspect(Api.CHAT, body(), Settings()).tokens)


@pytest.mark.parametrize("api", [Api.CHAT, Api.RESPONSES])
def test_nothing_is_stored_or_run(api):
    own = {"type": "function", "name": "f", "function": {"name": "f"}}
    given = {"model": "m", "stream": True, "tools": [{"type": "mcp", "server_label": "s"}, own]}
    assert json.loads(replayable(api, json.dumps(given).encode())) == {"model": "m", "tools": [own], "store": False}


def test_a_stored_conversation_is_not_added_to():
    with pytest.raises(ExperimentError, match="stored conversation"):
        replayable(Api.RESPONSES, b'{"model": "m", "input": "Hi", "conversation": "conv_1"}')


SEARCH, BASH = {"type": "web_search_20250305", "name": "web_search"}, {"type": "bash_20250124", "name": "bash"}


@pytest.mark.parametrize(
    ("api", "given", "sent"),
    [
        (Api.MESSAGES, {"tools": [SEARCH], "tool_choice": {"type": "any"}, "mcp_servers": [{}]}, {}),
        (
            Api.MESSAGES,
            {"tools": [SEARCH, BASH], "tool_choice": {"type": "tool", "name": "web_search"}},
            {"tools": [BASH]},
        ),
        (Api.RESPONSES, {"prompt": {"id": "p"}}, {"prompt": {"id": "p"}, "store": False, "tool_choice": "none"}),
        (
            Api.RESPONSES,
            {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]},
            {"input": [{"type": "additional_tools", "tools": []}], "store": False},
        ),
    ],
)
def test_no_tool_is_left_for_the_provider_to_run(api, given, sent):
    assert json.loads(replayable(api, json.dumps(given).encode())) == sent
