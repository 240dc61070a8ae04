"""What a request's headers say about who sent it."""

from msgspec import Struct

from rotgauge.model.call import Call
from rotgauge.model.context import Context
from rotgauge.model.hashing import combine
from rotgauge.privacy import credential_of

_OWN_HEADER = "x-rotgauge-conversation"
_CLIENT_HEADERS = (
    "x-claude-code-session-id",
    "thread-id",  # Codex
    "thread_id",
    "session-id",
    "session_id",
    "conversation_id",
    "x-session-affinity",  # opencode
    "x-session-id",
    "x-opencode-session",
    "x-litellm-session-id",  # LiteLLM and OpenHands
    "helicone-session-id",
    "x-openwebui-chat-id",
    "x-task-id",  # Cline
)
_SUBAGENT_HEADER = "x-claude-code-agent-id"


class Sender(Struct, frozen=True):
    """The agent's name, and hashes of its credential and conversation id."""

    agent: str
    credential: int
    label: int = 0
    """A hash of the conversation id that it gave."""
    insists: bool = False
    """The id was set for rotgauge. A client's own id also covers its subagents and title requests."""
    retrying: bool = False
    images_total: int | None = None


def client_id_of(call: Call, context: Context) -> str | None:
    """The id that the client gave its conversation, in a header or in the body."""
    headers = call.headers
    given = next((headers[name] for name in _CLIENT_HEADERS if name in headers), context.client_id)
    return headers.get(_OWN_HEADER) or given or None


def sender_of(call: Call, context: Context) -> Sender:
    headers = call.headers
    given = client_id_of(call, context)
    total = headers.get("x-rotgauge-images-total", "").strip()
    return Sender(
        agent=call.agent,
        credential=credential_of(call),
        label=combine(given, headers.get(_SUBAGENT_HEADER)) if given else 0,
        insists=bool(headers.get(_OWN_HEADER)),
        retrying=headers.get("x-stainless-retry-count", "0") != "0",
        images_total=int(total) if total.isdecimal() and len(total) < 10 else None,
    )
