import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from rotgauge.catalogue import Catalogue
from rotgauge.model.context import Api, Context, Message, Role
from rotgauge.model.conversation import Correction
from rotgauge.model.reply import Reply, Stop, Usage
from rotgauge.model.size import PARTS, Tokens
from rotgauge.tokens import corrected, learn

LOCAL, OPENAI = map(Catalogue().profile, ["qwen3:32b", "gpt-4o"])
CONTEXT = Context(api=Api.CHAT, model="", messages=())


def reply(reported, **fields):
    return replace(Reply(status=200, stop=Stop.END, usage=Usage(reported)), **fields)


def after(*turns, profile=LOCAL):
    correction = Correction()
    for counted, reported in turns:
        correction = learn(correction, counted, CONTEXT, reply(reported), profile)
    return correction


def expect(counted, correction, profile=LOCAL):
    output = counted * 3 // 4
    return corrected(Tokens(counted, user=counted - output, tool_output=output), correction, profile)


def test_nothing_changes_before_a_report():
    assert expect(1000, Correction()) == Tokens(1000, user=250, tool_output=750)


def test_another_tokenizers_rate_is_learnt_from_growth():
    tokens = expect(40_000, after((1000, 1300), (10_000, 13_000), (20_000, 26_000)))
    assert tokens.estimated == pytest.approx(52_000, rel=0.005)
    assert tokens.tool_output == pytest.approx(39_000, rel=0.01)


def test_a_hidden_prompt_is_overhead_and_not_a_rate():
    tokens = expect(20_000, after((100, 5100), (1100, 6100)))
    assert (tokens.estimated, tokens.tool_output, tokens.overhead) == (25_000, 15_000, 5000)


@pytest.mark.parametrize(("unseen", "estimate"), [(16_000, 17_000), (32_000, 33_000), (32_001, 1600)])
def test_a_first_report_is_believed_if_a_hidden_prompt_explains_it(unseen, estimate):
    assert expect(1000, after((400, 400 + unseen))).estimated == estimate


def test_what_was_unseen_shrinks_with_the_history():
    assert expect(5000, after((40_000, 45_000), (50_000, 55_000))).estimated == 5500


def test_an_exact_tokenizer_keeps_its_rate():
    assert expect(40_000, after((1000, 1500), (20_000, 30_000), profile=OPENAI), OPENAI).tool_output == 33_000


def test_a_correction_does_not_follow_the_conversation_to_another_model():
    correction = after((1000, 1300), (10_000, 13_000))
    assert expect(20_000, correction, OPENAI).estimated == 20_000
    learnt = learn(correction, 500, CONTEXT, reply(510), OPENAI)
    assert learnt == Correction(learnt.model, 500, 510)
    assert learnt.model != correction.model
    assert "gpt" not in learnt.model


@pytest.mark.parametrize(
    ("reported", "model", "estimate"),
    [(21_000, "claude-sonnet-4-5", 22_000), (1600, "claude-sonnet-4-5", 2000), (21_000, "gpt-4o", 2000)],
)
def test_a_hidden_prompt_follows_the_conversation_within_a_family(reported, model, estimate):
    opus, other = map(Catalogue().profile, ["claude-opus-4-1", model])
    assert expect(2000, after((1000, reported), profile=opus), other).estimated == estimate


@pytest.mark.parametrize(
    "untrusted",
    [
        reply(None),
        reply(0),
        reply(2600, used_hosted_tools=True),
        reply(2600, provider_edited=True),
        reply(2600, stop=Stop.LENGTH),
        reply(2600, stop=Stop.BROKEN),
        reply(2600, stop=Stop.OVERFLOW),
    ],
)
def test_usage_that_cannot_be_trusted_teaches_nothing(untrusted):
    correction = after((1000, 1300))
    assert learn(correction, 2000, CONTEXT, untrusted, LOCAL) is correction
    assert learn(correction, 2000, CONTEXT, reply(2600), LOCAL) != correction


def test_a_chain_teaches_only_if_its_start_was_seen():
    partial = replace(CONTEXT, previous_response="resp_1")
    whole = replace(partial, held=(Message(Role.USER, (), 0, 0),))
    assert learn(Correction(), 100, partial, reply(120), LOCAL) == Correction()
    assert learn(Correction(), 100, whole, reply(120), LOCAL).reported == 120


@pytest.mark.parametrize(("reported", "trusted"), [(2050, False), (6899, False), (6900, True), (6901, True)])
def test_a_report_far_below_the_count_is_a_truncation(reported, trusted):
    assert (after((10_000, reported)) != Correction()) is trusted


def test_an_upstream_that_holds_the_prompt_at_its_window_does_not_drag_the_estimate_down():
    creeping = [(counted, min(counted, 4000)) for counted in range(1000, 6000, 50)]
    assert expect(8000, after(*creeping)).estimated == 8000


@pytest.mark.parametrize(("reported", "estimate"), [(10, 4000), (1_000_000, 6400)])
def test_an_upstream_that_always_reports_one_number_moves_little(reported, estimate):
    assert expect(4000, after((1000, reported), (2000, reported), (3000, reported))).estimated == estimate


def test_a_jump_does_not_change_the_rate():
    assert expect(20_000, after((1000, 1000), (2000, 2000), (2100, 9000))).tool_output == 15_000


SIZES = st.integers(1, 10**7) | st.integers(1, 3000)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(SIZES, SIZES), max_size=6), SIZES)
def test_the_parts_sum_to_an_estimate_within_bounds(turns, counted):
    tokens = expect(counted, after(*turns))
    parts = [getattr(tokens, part) for part in PARTS]
    assert sum(parts) == tokens.estimated
    assert min(parts) >= 0
    assert 0.7 * counted - 1 <= tokens.estimated <= 1.6 * counted + max(32_000, counted) + 1
