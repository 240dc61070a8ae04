"""Agents that send only some of their images."""

from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import Dialogue, Session, found, png

IMAGE_CODES = {"newest-image-dropped", "image-dropped", "image-order", "image-limit"}


def oldest(limit):
    return lambda images: images[:limit]


def newest(limit):
    return lambda images: images[-limit:]


class Agent:
    """`layout` is `own` (each image in its message), `list` (all on the last) or `alone` (that, with no history)."""

    def __init__(self, api, keep=list, layout="own", header=False, **settings):
        self.api, self.keep, self.layout, self.header = api, keep, layout, header
        self.session = Session(**settings)
        self.images = []
        self.steps = []

    def say(self, text, *pictures, total=None):
        self.steps.append((None, text, self._hold(pictures)))
        return self._send(total)

    def tool(self, name, output, *pictures, arguments=None):
        call = ToolCall(name, arguments or {})
        self.steps[-1:] = [Say(calls=(call,)), (call, output, self._hold(pictures))]
        return self._send(None)

    def turns_with(self, code):
        return [number for number, record in enumerate(self.session.records, 1) if code in found(record)]

    @property
    def lost(self):
        return self.turns_with("newest-image-dropped")

    @property
    def alarms(self):
        levels = [(code, level) for record in self.session.records for code, level in found(record).items()]
        return {code for code, level in levels if code in IMAGE_CODES and level != "info"}

    def _hold(self, pictures):
        self.images += [png(picture) if isinstance(picture, int) else picture for picture in pictures]
        return range(len(self.images) - len(pictures), len(self.images))

    def _send(self, total):
        kept = self.keep(list(range(len(self.images))))
        dialogue = Dialogue(self.api, "You help with pictures.")
        last_said = max(n for n, step in enumerate(self.steps) if isinstance(step, tuple) and step[0] is None)
        for number, step in enumerate(self.steps):
            if self.layout == "alone" and number < last_said:
                continue
            if isinstance(step, Say):
                dialogue.assistant(step)
                continue
            call, text, own = step
            sent = [n for n in kept if n in own] if self.layout == "own" else kept if number == last_said else []
            self._add(dialogue, call, text, [self.images[n] for n in sent])
        headers = {"x-rotgauge-conversation": "chat-1"}
        if self.header or total is not None:
            headers["x-rotgauge-images-total"] = str(len(self.images) if total is None else total)
        self.steps.append(Say(f"This is my answer to request {len(self.session.records) + 1}."))
        return self.session.send(dialogue, self.steps[-1], headers=headers)

    def _add(self, dialogue, call, text, images):
        if call is None:
            dialogue.user(text, images)
        elif self.api == "chat" and images:
            dialogue.result(call.id, text).user("Attached media from tool result:", images)
        else:
            dialogue.result(call.id, text, images)
