"""Gives the text of a reply, with and without its code and reasoning. Each form is worked out at most once."""

import re
from functools import cached_property

from rotgauge.model.context import Context, Kind, Role
from rotgauge.model.reply import Reply
from rotgauge.rules import syntax
from rotgauge.rules.grammar import tags_in, tokenise

_LONGEST_REFUSAL = 400
_THOUGHTS = re.compile(r"<(think|thinking)>")


class ReplyText:
    """A reply and its request, in the forms that the kinds of rule test."""

    def __init__(self, reply: Reply, context: Context) -> None:
        self.messages, self.stop = reply.messages, reply.stop
        self.context = context

    @cached_property
    def full_text(self) -> str:
        """The last message with text, since on Responses a remark can come before the answer."""
        return next((text for message in reversed(self.messages) if (text := message.text.strip())), "")

    @cached_property
    def text(self) -> str:
        """Without the reasoning that some servers leave at the start."""
        if thoughts := _THOUGHTS.match(self.full_text):
            return self.full_text.partition(f"</{thoughts[1]}>")[2].strip()
        return self.full_text

    @cached_property
    def code_blocks(self) -> tuple[str, ...]:
        return tuple(_without_info(block) for block in self.text.split("```")[1::2])

    @cached_property
    def without_code(self) -> str:
        return "\n".join(self.text.split("```")[::2])

    @cached_property
    def unfenced(self) -> str:
        """What is inside, if the whole reply is one code block."""
        text = self.text
        return _without_info(text[3:-3]) if len(text) > 6 and text.startswith("```") and text.endswith("```") else text

    @cached_property
    def question(self) -> str:
        """The user's last words."""
        messages = reversed(self.context.messages)
        return next((text for message in messages if message.role is Role.USER and (text := message.text)), "")

    @cached_property
    def is_refusal(self) -> bool:
        """Most refusals come as an ordinary short reply."""
        opening = self.text[:90]
        if len(self.text) > _LONGEST_REFUSAL or "refusal" not in tags_in(opening):
            return False
        return any(token.has("refusal") for token in tokenise(opening)[1])

    @cached_property
    def calls_tools(self) -> bool:
        """The client has a call to run. A provider's own tools have run already, and the text is final."""
        return any(b.kind is Kind.TOOL_CALL and not b.hosted for m in self.messages for b in m.blocks)

    @cached_property
    def is_json(self) -> bool:
        return self.unfenced.startswith(("{", "[")) and bool(syntax.is_json(self.unfenced))

    @property
    def is_enforced_json(self) -> bool:
        return self.context.json_mode or self.context.output_schema is not None


def _without_info(block: str) -> str:
    """A fenced block without the name of its language."""
    return re.sub(r"\A[\w+-]{1,20}(?=\s|[{\[<])", "", block).strip()
