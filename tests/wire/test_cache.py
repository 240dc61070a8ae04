import gc
import json
import weakref

import pytest

from rotgauge.model.context import Api
from rotgauge.wire import Reader, reader
from rotgauge.wire.cached_history import SHORT_HISTORY, CachedHistory

SYSTEM = {"role": "system", "content": "Be brief."}


def body(conversation, length=120):
    roles = ("assistant", "tool")
    said = [{"role": roles[n % 2], "content": f"{conversation} {n} " + "word " * 60} for n in range(length)]
    return json.dumps({"messages": [SYSTEM, *said]}).encode()


def hit(cache, conversation, length=120):
    before = cache.stats.hits
    cache.request(Api.CHAT, body(conversation, length))
    assert cache.stats.bytes <= cache.stats.capacity
    return cache.stats.hits > before


def sized_for(conversations):
    roomy = Reader(1 << 30)
    for length in (120, 122):
        for conversation in range(conversations):
            hit(roomy, conversation, length)
    return Reader(roomy.stats.bytes)


@pytest.fixture
def parsed(monkeypatch):
    found, parse = [], reader._message
    monkeypatch.setattr(reader, "_message", lambda *given: found.append(given[2]) or parse(*given))
    return found


@pytest.mark.parametrize(("fleet", "least"), [(16, 16), (22, 16), (40, 16), (80, 16)])
def test_a_fleet_that_takes_turns_hits_as_far_as_it_fits(fleet, least):
    cache = sized_for(20)
    rounds = [sum(hit(cache, conversation, length) for conversation in range(fleet)) for length in range(120, 132, 2)]
    assert rounds[0] == 0
    assert min(rounds[1:]) >= least


def test_conversations_that_ended_make_way_for_long_ones_that_come_back():
    cache = sized_for(20)
    for ended in range(40):
        hit(cache, ended)
    rounds = [sum(hit(cache, new, length) for new in range(100, 115)) for length in (120, 122, 124, 126)]
    assert rounds[2:] == [15, 15]


def test_a_conversation_that_starts_short_is_admitted_to_a_full_cache_at_once(parsed):
    cache = sized_for(5)
    for ended in range(10):
        hit(cache, ended)
    parsed.clear()
    for length in range(2, 62, 2):
        hit(cache, "new", length)
    assert len(parsed) == 60


def test_short_conversations_that_ended_fill_only_their_share():
    cache = Reader(1 << 23)
    hit(cache, "long")
    for conversation in range(400):
        for length in (4, 8, 12):
            hit(cache, conversation, length)
    assert cache.stats.capacity / 10 < cache.stats.bytes < cache.stats.capacity / 6
    assert hit(cache, "long")


def test_their_share_grows_for_short_conversations_that_come_back():
    cache = Reader(1 << 23)
    rounds = [sum(hit(cache, conversation, length) for conversation in range(300)) for length in range(4, 22, 2)]
    assert cache.stats.bytes > cache.stats.capacity / 4
    # They all grow, and the share follows by the few that it loses.
    assert min(rounds[-2:]) >= 290


def test_it_grows_for_the_shortest_too(parsed):
    cache = Reader(1 << 22)
    for length in (1, 3, 5, 7):
        parsed.clear()
        for conversation in range(300):
            hit(cache, conversation, length)
    assert cache.stats.bytes > cache.stats.capacity / 4
    assert 2 * 300 <= len(parsed) < 2.2 * 300


def test_it_does_not_grow_for_short_histories_that_are_new():
    cache = Reader(1 << 23)
    for conversation in range(300):
        hit(cache, conversation, 12)
    assert cache.stats.bytes < cache.stats.capacity / 6


def test_a_history_larger_than_the_cache_evicts_nothing():
    cache = sized_for(2)
    hit(cache, "usual")
    assert [hit(cache, "huge", 2000) for _ in range(3)] == [False] * 3
    assert hit(cache, "usual")


@pytest.mark.parametrize(("length", "misses"), [(SHORT_HISTORY - 1, 0), (SHORT_HISTORY, 1)])
def test_only_a_long_history_is_a_lookup(length, misses):
    cache = Reader(1 << 20)
    for _ in range(2):
        cache.request(Api.CHAT, body("one", length))
    assert (cache.stats.hits, cache.stats.misses) == (misses, misses)


def test_the_bytes_are_those_of_what_is_held():
    cache = Reader(1 << 24)
    sizes = [(hit(cache, "same"), cache.stats.bytes)[1] for _ in range(5)]
    assert 0 < sizes[2] == sizes[3] == sizes[4]


def test_an_old_message_is_parsed_when_needed_and_then_keeps_its_facts(parsed):
    cache = Reader(1 << 24)
    for _ in range(3):
        context = cache.request(Api.CHAT, body("one"))
    parsed.clear()

    def opening(message):
        return message.text[:5]

    assert context.messages[2].blocks[0].text.startswith("one 1 word")
    assert context.messages[1].fact(opening) == "one 0"
    assert cache.request(Api.CHAT, body("one")).messages[1].fact(opening) == "one 0"
    assert len(parsed) == 2


def test_a_request_in_hand_can_be_read_after_its_entries_are_evicted():
    cache = sized_for(2)
    hit(cache, "first")
    context = cache.request(Api.CHAT, body("first"))
    for other in (1, 1, 2, 2, 3, 3):
        hit(cache, other)
    assert not hit(cache, "first")
    assert [m.blocks for m in context.messages] == [
        m.blocks for m in Reader(0).request(Api.CHAT, body("first")).messages
    ]


def test_the_cache_keeps_no_request_alive():
    cache = Reader(1 << 24)
    hit(cache, "one")
    message = cache.request(Api.CHAT, body("one")).messages[1]
    assert isinstance(message.source, CachedHistory)
    assert message.text
    source = weakref.ref(message.source)
    del message
    gc.collect()
    assert source() is None


def test_a_new_attribution_line_does_not_make_the_system_prompt_new():
    cache = Reader(1 << 20)

    def preamble(line, prompt):
        system = [{"type": "text", "text": text} for text in (f"x-anthropic-billing-header: cch={line}", prompt)]
        return cache.request(Api.MESSAGES, json.dumps({"system": system, "messages": []}).encode()).preamble

    assert preamble(1, "Be brief.").facts is preamble(2, "Be brief.").facts
    assert preamble(1, "Be brief.").facts is not preamble(1, "Be kind.").facts


def test_it_tells_a_next_turn_from_a_history_that_it_does_not_hold():
    cache, tiny = Reader(1 << 24), Reader(100_000)
    for one in (cache, tiny):
        hit(one, "one", 400)
    assert cache.knows_most_of(Api.CHAT, body("one", 402), 2000)
    assert not cache.knows_most_of(Api.CHAT, body("one", 420), 2000)
    assert not cache.knows_most_of(Api.CHAT, body("two", 402), 2000)
    assert not tiny.knows_most_of(Api.CHAT, body("one", 402), 2000)
