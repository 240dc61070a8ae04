"""Short ways to read a prompt, and to test a reply against it."""

from msgspec.structs import replace

from rotgauge.model.context import Api, Block, Context, Kind, Message, Role, Tool, Toolbox
from rotgauge.model.hashing import digest
from rotgauge.model.reply import Reply, Stop
from rotgauge.model.size import Entry
from rotgauge.rules import in_force
from rotgauge.rules.adherence import verify_text
from rotgauge.rules.reply_text import ReplyText
from rotgauge.rules.stances import Scoped
from rotgauge.settings import Settings

SETTINGS = Settings()
CALL = Message(Role.ASSISTANT, (Block(Kind.TOOL_CALL, "{}", name="search", call_id="1"),), 0, 2)


def say(role, text):
    kind = Kind.TOOL_RESULT if role == "tool" else Kind.TEXT
    return Message(Role(role), (Block(kind, text),), digest(text), len(text))


def context_of(*messages, tools=False, **fields):
    """A bare string is a system prompt."""
    listed = tuple(say("system", message) if isinstance(message, str) else message for message in messages)
    toolbox = Toolbox((Tool("search"),) if tools else ())
    return Context(api=Api.CHAT, model="gpt-4o", messages=listed, toolbox=toolbox, **fields)


def book_of(context):
    """Each message counts as 100 tokens."""
    entries = [Entry(item, message, item * 100, 100, (100,)) for item, message in enumerate(context.messages)]
    return in_force(entries, context, SETTINGS)


def whole_book(*messages, **fields):
    return book_of(context_of(*messages, **fields))


def book(*messages, **fields):
    """Without the stances and settings, which nearly any order gives."""
    whole = whole_book(*messages, **fields)
    typed = tuple(rule for rule in whole.rules if not isinstance(rule.constraint, Scoped))
    return whole if typed == whole.rules else replace(whole, rules=typed)


def binding(*messages, **fields):
    """The constraints that a reply would be tested against."""
    return [rule.constraint for rule in book(*messages, **fields).rules if not rule.conditional and not rule.overruled]


def verdicts(reply, *messages, stop=Stop.END, **fields):
    context = context_of(*messages, **fields)
    answer = (say("assistant", reply),) if isinstance(reply, str) else reply
    text = ReplyText(Reply(status=200, stop=stop, messages=answer), context)
    rules = (rule for rule in book_of(context).rules if not isinstance(rule.constraint, Scoped))
    return [verify_text(rule, text).verdict.value for rule in rules]
