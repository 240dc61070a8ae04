"""What the three APIs, signing models and chat templates refuse."""

import hashlib
from dataclasses import dataclass
from itertools import pairwise

from tests.strict.prompt import HEAD, Refusal, format_of, roles_of

MOST_MARKERS = 4
INSTRUCTING = ("system", "developer")


def check_api(api, body, blocks):
    _check_pairs(api, blocks)
    wanted = format_of(api, body).get("type")
    if wanted == "json_object":
        # On Responses, the word does not count in `instructions`.
        said = any("json" in block.text.lower() for block in blocks if block.item != HEAD and block.kind == "text")
        if api == "messages" or not said:
            raise Refusal("json_object needs an OpenAI API, and the word 'json' in a message")
    if api == "chat" and any(block.kind == "image" and block.role != "user" for block in blocks):
        raise Refusal("only a user message may hold an image")
    if api == "messages":
        _check_messages(body, blocks)


def _check_pairs(api, blocks):
    waiting, asked_at = set(), None
    for block in blocks:
        if block.kind == "result":
            if block.call not in waiting or (api == "messages" and block.item != asked_at + 1):
                raise Refusal(f"messages.{block.item}: a result that answers no call just before it")
            waiting.remove(block.call)
        elif waiting and block.role not in ("assistant", "tool"):
            raise Refusal(f"messages.{block.item}: calls must be followed at once by their results")
        elif block.kind == "call":
            waiting.add(block.call)
            asked_at = block.item
    if waiting:
        raise Refusal("a call has no result")


def _check_messages(body, blocks):
    if sum(block.marked for block in blocks) + bool(body.get("cache_control")) > MOST_MARKERS:
        raise Refusal(f"a maximum of {MOST_MARKERS} blocks with cache_control may be provided")
    if any(block.kind == "text" and not block.text.strip() for block in blocks):
        raise Refusal("text content blocks must contain non-whitespace text")
    roles = [None, *roles_of(blocks), None]
    for before, role, after in zip(roles, roles[1:], roles[2:], strict=False):
        if role not in ("user", "assistant", "system"):
            raise Refusal(f"unexpected role {role!r}")
        if role == "system" and (before != "user" or after not in ("assistant", None)):
            raise Refusal("a system message must follow a user turn, and be last or precede an assistant turn")


@dataclass(frozen=True)
class Template:
    """What a model does not take after the opening instructions. What it would silently lose counts as refused."""

    refuses: tuple[str, ...] = ()
    """Roles, and `user after ROLE`."""

    def check(self, blocks):
        for before, role in pairwise(roles_of(blocks)):
            for form in (role, f"{role} after {before}"):
                if form in self.refuses:
                    raise Refusal(f"this model does not take: {form}")


ANY_ROLE = Template()
NO_LATE_INSTRUCTIONS = Template(INSTRUCTING)
CHATGPT = Template(("system",))
QWEN_3_8 = Template((*INSTRUCTING, "user after tool"))
QWEN_3 = Template(("developer", "user after tool"))
GEMMA_4 = Template(("user after tool",))
GEMMA_3 = Template(("user after user", "user after tool"))
MISTRAL = Template((*INSTRUCTING, "user after user", "user after tool"))


class Signer:
    """Signs a thinking block over its own text and, if bound, over all else before it and the thinking just before."""

    def __init__(self, bound):
        self.bound = bound

    def sign(self, blocks, thinking):
        *_, (_, signature) = self._expected([*blocks, thinking])
        return signature

    def check(self, blocks):
        for number, (block, expected) in enumerate(self._expected(blocks)):
            # The oldest thinking may be left out, so the first block that is left may name any predecessor.
            compared = slice(None if number else 1)
            if (block.signature or "").split(".")[compared] != expected.split(".")[compared]:
                raise Refusal(f"messages.{block.item}: Invalid `signature` in `thinking` block")

    def _expected(self, blocks):
        prefix, previous = hashlib.sha256(), ""
        for block in blocks:
            if block.kind == "thinking":
                own = prefix.copy()
                own.update(block.text.encode())
                yield block, f"{own.hexdigest()}.{previous}"
                previous = own.hexdigest() if self.bound else ""
            elif self.bound and block.kind != "schema":
                prefix.update(f"{block.role}\0{block.kind}\0{block.text}\0".encode())
