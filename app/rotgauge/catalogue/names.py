"""Normalises model names, so that each model has one spelling whichever provider or gateway names it."""

import re
from collections.abc import Container

_WORD = re.compile(r"[a-z]{2,}(?=\d)|[a-z0-9]+")
_FINE_TUNE = re.compile(r"\bft:([^:]+).*")  # OpenAI's, where the rest is the user's own text
_SPELLINGS = (
    (re.compile(r"\.ft-.*"), ""),  # an Azure fine-tune
    (re.compile(r"-v?\d:0(:\d+k)?$"), ""),  # Bedrock's revision
    (re.compile(r"(?<![a-z])v?(\d)p(\d)"), r"\1.\2"),  # Fireworks writes 3.1 as v3p1
    (re.compile(r"chatgpt"), "gpt"),
    (re.compile(r"gpt-?([345])([1-9])(?!\d)"), r"gpt-\1.\2"),  # Azure allows no dot
    (re.compile(r"(?<!\d)20\d\d-?[01]\d-?[0-3]\d(?!\d)"), ""),
)
# Words that tell how a model is packaged or routed, and not which model it is.
_PACKAGING = re.compile(
    r"(?:-(?:latest|preview|exp|beta|free|nitro|floor|online|cloud|maas|instruct|it|hf|gguf|mlx|awq|gptq|versatile"
    r"|(?:fp|bf|int)-\d+|\d+bit|q\d(?:-[01kmsl])*))+$"
)
_CLAUDE_LINES = ("opus", "sonnet", "haiku", "fable", "mythos", "instant")
_CLAUDE_SIGNS = frozenset({"claude", "opusplan", *_CLAUDE_LINES}) - {"instant"}
_CLAUDE_VERSION = re.compile(r"-v?([1-9]\d?)(?:-(\d\d?))?(?=-|$)")


def canonical(model: str, stems: Container[str]) -> str:
    """`us.meta.llama3-3-70b-instruct-v1:0` and `llama3.3:70b` both give `llama-3-3-70b`.

    `stems` are the words with which known models begin. What stands before one is a provider or a deployment.
    """
    route, _, name = _FINE_TUNE.sub(r"\1", model.strip().lower()).rpartition("/")
    for pattern, spelling in _SPELLINGS:
        name = pattern.sub(spelling, name)
    last = _WORD.findall(name)
    everything = _WORD.findall(route) + last
    known = _known(last, stems) or _known(everything, stems)
    return known or ("claude" if "anthropic" in everything else _PACKAGING.sub("", "-".join(last)))


def _known(words: list[str], stems: Container[str]) -> str | None:
    claude = next((at for at, word in enumerate(words) if word in _CLAUDE_SIGNS), None)
    for at, word in enumerate(words[:claude]):
        following = words[at + 1] if at + 1 < len(words) else ""
        # Open models that were distilled from Claude carry its name, after their own name and version.
        if word in stems and word != following and (claude is None or following[:1].isdigit()):
            return _PACKAGING.sub("", "-".join(words[at:]))
    return None if claude is None else _claude(words[claude:])


def _claude(words: list[str]) -> str:
    """`claude-LINE-MAJOR-MINOR`, since gateways put the line before or after the version."""
    line = next((word for word in words if word in _CLAUDE_LINES), "other")
    version = _CLAUDE_VERSION.search("-".join(words))
    if version is None:
        return f"claude-{line}"
    major, minor = version[1], version[2]
    if minor is None and int(major) > 30:  # `sonnet-45`, where a name may hold no dot
        major, minor = major[0], major[1]
    return f"claude-{line}-{major}-{minor or 0}"
