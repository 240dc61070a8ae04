"""Decides which finding explains a request that failed, so that one failure is reported once."""

from rotgauge.catalogue import clients
from rotgauge.checks.detectors.words import pattern
from rotgauge.model.findings import Code
from rotgauge.model.reply import Stop
from rotgauge.model.turn import Turn

_CLIENT_LEFT = 499
_TOO_MANY_IMAGES, _NO_USER_MESSAGE = pattern("too_many_images"), pattern("no_user_message")


def failure_code(turn: Turn) -> Code | None:
    """None if the request was answered, or if the client hung up."""
    reply = turn.reply
    if reply is None or not reply.failed:
        return None
    if reply.stop is Stop.OVERFLOW:
        return Code.CONTEXT_OVERFLOW
    if reply.status == _CLIENT_LEFT:
        return None
    reason = reply.error or ""
    if reply.status != 429 and (turn.images.ids or turn.partial) and _TOO_MANY_IMAGES.search(reason):
        return Code.IMAGE_LIMIT
    if _NO_USER_MESSAGE.search(reason) and any(clients.user_speaks(entry.message) for entry in turn.entries):
        return Code.UPSTREAM_TRUNCATED
    if reply.stop is Stop.BROKEN and any(message.blocks for message in reply.messages):
        return Code.REPLY_TRUNCATED
    return Code.REQUEST_FAILED
