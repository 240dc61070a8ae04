"""What must hold for any bytes. The property tests and the fuzzers share these."""

import json

import msgspec

from rotgauge.model.reply import Stop
from rotgauge.wire import EndWatch, Reader, guess_api, read_reply, sse


def _check_messages(messages):
    for message in messages:
        for block in message.blocks:
            assert isinstance(block.text, str)
            # Each of these is later hashed, counted or stored as UTF-8.
            for text in (block.text, block.name, block.call_id):
                assert text is None or text.encode() is not None


def check_request(api, body):
    reader = Reader(1 << 20)
    context = reader.request(api, body)
    if context is not None:
        _check_messages([*context.messages, *filter(None, [context.preamble])])
        msgspec.json.encode([context.model, context.client_id, [tool.name for tool in context.toolbox.tools]])
        cached = reader.request(api, body)
        assert [message.blocks for message in cached.messages] == [message.blocks for message in context.messages]
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return
    if isinstance(document, dict):
        guess_api(document)
        if isinstance(items := document.get("input" if api == "responses" else "messages"), list) and context:
            assert len(context.messages) == len(items)


def check_reply(api, status, body):
    reply = read_reply(api, status, body)
    assert reply.status == status
    assert isinstance(reply.stop, Stop)
    _check_messages(reply.messages)
    msgspec.json.encode([reply.id, reply.error])
    for number in (reply.usage.input, reply.usage.output, reply.usage.cached, reply.stated_tokens, reply.stated_limit):
        assert number is None or (type(number) is int and 0 <= number < 2**63)


def end_of(stream, size):
    """The offset of the chunk with which the watch sees the end."""
    watch = EndWatch()
    return next((at for at in range(0, len(stream), size) if watch.ends_with(stream[at : at + size])), None)


def check_stream(stream, size):
    assert all(isinstance(event, dict) for event in sse.events(stream))
    assert isinstance(sse.last_event(stream), dict)
    exact = end_of(stream, 1)
    assert end_of(stream, size) == (None if exact is None else exact - exact % size)
