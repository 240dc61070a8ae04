"""Runs LangChain's `trim_messages` through the real proxy, with `strategy="first"` and with `"last"`.

    python -m venv /tmp/lc && /tmp/lc/bin/pip install langchain-core langchain-openai
    python bench/langchain_trim.py /tmp/lc/bin/python

The chat runs in that other interpreter, since rotgauge does not depend on LangChain. Only the model is scripted. The
exit status is 1 if a window gets other warnings than it should.
"""

import json
import subprocess
import sys

QUESTIONS = (
    "I am planning a week in Iceland in June. Where should I start?",
    "Do I need a four-wheel drive?",
    "What should I pack?",
    "Are the hot springs open at night?",
    "How much does fuel cost there?",
    "Can I see puffins?",
    "Which glacier is easiest to reach?",
    "Is tap water safe?",
)
ANSWERS = (
    "Reykjavik, and then the south coast.",
    "Only for the highland tracks.",
    "Layers and a rain shell.",
    "Some stay open until midnight.",
    "More than in most of Europe.",
    "Yes, on the sea cliffs.",
    "One lies a short walk from the ring road.",
    "It is, everywhere.",
)
NEWEST, ESSENTIAL = "newest-message-dropped", "essential-dropped"
WINDOWS = (
    ({"strategy": "first", "max_tokens": 5}, "history and question", {NEWEST}),
    ({"strategy": "first", "max_tokens": 6}, "history and question", {NEWEST}),
    ({"strategy": "first", "max_tokens": 5}, "history", {NEWEST}),
    ({"strategy": "last", "max_tokens": 6, "include_system": True, "start_on": "human"}, "history and question", set()),
    ({"strategy": "last", "max_tokens": 5, "include_system": True}, "history", set()),
    ({"strategy": "last", "max_tokens": 5}, "history and question", {ESSENTIAL}),
)
"""The arguments, what is trimmed, and the warnings that are due. Each message counts as one token."""


def chat(base_url: str, arguments: dict, trimmed: str) -> None:
    from langchain_core.messages import HumanMessage, SystemMessage, trim_messages
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="gpt-4o", base_url=base_url, api_key="unused")
    history = [SystemMessage("You are a travel guide who has lived in Iceland for years.")]
    for question in map(HumanMessage, QUESTIONS):
        if trimmed == "history":
            messages = [*trim_messages(history, token_counter=len, **arguments), question]
        else:
            messages = trim_messages([*history, question], token_counter=len, **arguments)
        history += [question, model.invoke(messages)]


def main(python: str) -> int:
    from rotgauge.testing import ScriptedProxy

    wrong = 0
    for arguments, trimmed, due in WINDOWS:
        with ScriptedProxy() as proxy:
            proxy.reply(*ANSWERS)
            subprocess.run([python, __file__, "--chat", json.dumps([proxy.base_url, arguments, trimmed])], check=True)
            warned = {one["code"]: one["since"] for one in reversed(proxy.findings) if one["severity"] != "info"}
            conversations = len({record["conversation"] for record in proxy.records})
        wrong += set(warned) != due or conversations != 1
        said = ", ".join(f"{code} from turn {turn}" for code, turn in warned.items()) or "no warning"
        print(f"{arguments} over the {trimmed}: {said}; conversations: {conversations}")
    return 1 if wrong else 0


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--chat", given]:
            chat(*json.loads(given))
        case [python] if not python.startswith("-"):
            sys.exit(main(python))
        case _:
            sys.exit(__doc__)
