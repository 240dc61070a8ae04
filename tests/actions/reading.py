"""Reads a dialogue's actions as the engine would."""

from rotgauge import tokens, wire
from rotgauge.actions import ActionReader
from rotgauge.catalogue import Catalogue
from rotgauge.model.context import Api
from rotgauge.scripted.replies import Say, ToolCall, render
from rotgauge.settings import Settings
from tests.builders import Dialogue

IN_SHOP = "<environment_context><cwd>/srv/shop</cwd></environment_context>"


def entries_of(dialogue, reader=None):
    context = (reader or wire.Reader(10**7)).request(dialogue.api, dialogue.encode())
    return tokens.measure(context, Catalogue({}).profile(context.model)).entries


def in_reply(dialogue, say, stream=False, **settings):
    reply = wire.read_reply(dialogue.api, 200, b"".join(render(dialogue.api, say, stream)))
    return ActionReader(Settings(**settings)).in_reply(reply.messages, entries_of(dialogue))


def of_call(name, arguments, **settings):
    """What one call gives after its `CALL`, in short."""
    say = Say(calls=(ToolCall(name, arguments),))
    return brief(in_reply(Dialogue(Api.CHAT).user(IN_SHOP), say, **settings))


def of_item(item):
    """The same for an item of the Responses API."""
    dialogue = Dialogue(Api.RESPONSES).user(IN_SHOP).add({"call_id": "c"} | item)
    return brief(past.action for past in history(dialogue))


def history(dialogue, reader=None):
    return ActionReader(Settings()).history(entries_of(dialogue, reader))


def brief(actions):
    shown = [action for action in actions if action.op != "call"]
    return [" ".join(a.words) if a.words else (a.op, a.path, a.text) for a in shown]
