import pytest

from rotgauge.model.context import Api
from tests.builders import Dialogue, Session, finding, found

CODE = "unmarked-failure"


def after(api, output, **more):
    return Session().send(Dialogue(api).user("Go.").tool("run", output, **more))


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ('{"ok": false}', '"ok": false'),
        ('{"id": 7, "success": false, "error": "no stock"}', '"success": false'),
        ("{'ok': False, 'powód': 'brak'}", '"ok": false'),
        ('{"status": 404, "message": "No such order"}', "HTTP status 404"),
        ('{"error": {"code": 403, "message": "Forbidden"}}', "HTTP status 403"),
        ('{"status": "rejected", "reason": "limit"}', "a failed status"),
        ('{"статус": "ошибка"}', "a failed status"),
        ('{"data": null, "errors": [{"message": "bad field"}]}', "an error field"),
        ('{"output": "", "metadata": {"exit_code": 2}}', "exit code 2"),
        ("HTTP/1.1 422 Unprocessable Entity\n\n{}", "HTTP status 422"),
        ("<html><head><title>502 Bad Gateway</title></head></html>", "HTTP status 502"),
        ("line\n" * 500 + "[Command finished with exit code 1]", "exit code 1"),
        ("Exit code: 127\nWall time: 0.1 seconds\nOutput:\n" + "line\n" * 500, "exit code 127"),
        ("<returncode>3</returncode>\n<output></output>", "exit code 3"),
        ("budowanie\nKod wyjścia: 2", "exit code 2"),
        ("сборка\nПроцесс завершился с кодом 1", "exit code 1"),
    ],
    ids=lambda value: value[:30],
)
def test_a_failure_that_reads_like_a_result(api, output, reason):
    unmarked = finding(after(api, output), CODE)
    assert unmarked.severity == "info"
    assert unmarked.message.endswith(f"{reason}.")


@pytest.mark.parametrize(
    "output",
    [
        'Error: the call failed. {"ok": false}',
        "FAILED: build\nexit code 1",
        "Błąd: brak pliku\nKod wyjścia: 2",
        "Ошибка: нет файла\nКод выхода: 2",
        '{"error": "no such order"}',
        '{"ok": true, "error": null}',
        '{"order": 7, "status": "failed"}',
        '{"room": "blue", "code": 404}',
        '{"checks": [{"ok": false}]}',
        '{"exit_code": 0, "status": "error"}',
        "def run():\n    raise error  # exit code 1\n",
        "log\n" * 200 + "exit code 1\n" + "log\n" * 200,
        "done\nExit code: 0",
        "404 orders were found",
        '{"ok": fal',
        '{"ok":' * 5000,
        "",
    ],
    ids=lambda value: value[:30],
)
def test_marked_failures_and_plain_results(api, output):
    assert CODE not in found(after(api, output))


def test_the_apis_own_flag():
    assert CODE not in found(after(Api.MESSAGES, '{"ok": false}', failed=True))


def test_a_pasted_result(api):
    dialogue = Dialogue(api).user("Go.").assistant("Action: pay").user('Tool result: {"ok": false}')
    assert CODE in found(Session().send(dialogue))


def test_each_failure_is_new_once(api):
    session, dialogue = Session(), Dialogue(api).user("Go.")
    outputs = ('{"ok": false}', "fine", "exit code 1")
    news = [finding(session.send(dialogue.tool("run", output), None), CODE).new for output in outputs]
    assert news == [True, False, True]
