import json

import pytest

HEADER = {"sessionId": "s", "projectHash": "p"}
RESULT = {"functionResponse": {"id": "c", "name": "run_shell_command", "response": {"output": "ok"}}}


def user(key, content):
    return {"id": key, "type": "user", "content": content}


def reply(key, words="", **more):
    return {"id": key, "type": "gemini", "content": words, "model": "gemini-2.5-pro", "tokens": {"input": 9000}} | more


def runs(command, **more):
    return [{"id": "c", "name": "run_shell_command", "args": {"command": command}} | more]


def lines(*records):
    return "\n".join(map(json.dumps, (HEADER, *records)))


TASK = user("1", "Fix it. Never run `pip install`.")
CALL = reply("2", toolCalls=runs("pip install rich", result=[RESULT]))
NOTE = {"id": "n", "type": "info", "content": "Update available."}


@pytest.mark.parametrize(
    "chat",
    [
        HEADER | {"messages": [user("0", "/model"), TASK, NOTE, CALL, reply("4", "Done.")]},
        lines(TASK, reply("2"), {"$set": {"lastUpdated": ""}}, CALL, user("3", [RESULT]), reply("4", "Done.")),
    ],
    ids=["object", "lines"],
)
def test_each_reply_is_a_turn_with_its_calls_and_one_result_for_each(check, read, chat):
    first, second = check(chat).turns
    assert (first["codes"], second["codes"], second["turn"]) == ({"rule-broken"}, set(), 2)
    assert (first["agent"], first["model"], first["tokens"]["reported"]) == ("gemini-cli", "gemini-2.5-pro", 9000)
    contents = json.loads(read(chat)[0][1].call.body)["contents"]
    assert [list(part) for one in contents for part in one["parts"]] == [
        ["text"],
        ["functionCall"],
        ["functionResponse"],
    ]


SUMMARY, THANKS = user("s", [{"text": "Summary"}]), {"id": "t", "type": "gemini", "content": [{"text": "Thanks"}]}


@pytest.mark.parametrize(
    ("rewrite", "left"),
    [
        ([{"$rewindTo": "c"}], ["A", "B"]),
        ([{"$set": {"messages": [SUMMARY, THANKS]}}], ["Summary", "Thanks"]),
        ([{"$patch": {"updates": [{"id": "a", "content": "Masked"}]}}], ["Masked", "B", "C", "D"]),
        (
            [SUMMARY, THANKS, {"$patch": {"removeIds": ["a", "b"], "orderIds": ["s", "t", "c", "d"]}}],
            ["Summary", "Thanks", "C", "D"],
        ),
    ],
)
def test_a_rewrite_changes_only_the_requests_after_it(read, rewrite, left):
    before = user("a", "A"), reply("b", "B"), user("c", "C"), reply("d", "D")
    exchanges, notices = read(lines(*before, *rewrite, user("e", "E"), reply("f", "F")))
    sent = [[one["parts"][0]["text"] for one in json.loads(e.call.body)["contents"]] for e in exchanges]
    assert (sent, notices) == ([["A"], ["A", "B", "C"], [*left, "E"]], [])
