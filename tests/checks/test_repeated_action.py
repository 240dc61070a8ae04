import pytest

from rotgauge.diagnosis import diagnose
from rotgauge.scripted.replies import Say, ToolCall
from rotgauge.store.codec import encode_state
from tests.builders import Dialogue, Session, finding, found, png
from tests.checks.test_compaction_loss import Stored

CODE = "repeated-action"
SUMMARY = "This session is being continued from a previous conversation that ran out of context. Checkpoint {}."
HEADERS = {"x-rotgauge-conversation": "run"}
READ = ("read_file", {"path": "cart.py"}, "def total(rows): return sum(rows)")
SEARCH = ("grep", {"pattern": "tax"}, "cart.py:4: tax = rate * total(rows)")
EDIT = ("edit", {"path": "cart.py", "text": "round(x)"}, "The file cart.py has been updated.")
TEST = ("bash", {"command": "pytest"}, "1 failed in 0.31s\nExit code: 1")
COMPACT = object()


def run(api, *steps, session=None, dialogue=None):
    """A step is a tool, its arguments and its result; or the user's words; or `COMPACT`."""
    session, dialogue = session or Session(), dialogue or Dialogue(api).user("Move the shop to the new tax API.")
    for number, step in enumerate(steps):
        if step is COMPACT:
            dialogue.items = []
            dialogue.user(SUMMARY.format(number))
        elif isinstance(step, str):
            session.send(dialogue, "That is done.", headers=HEADERS)
            dialogue.user(step)
        else:
            call = ToolCall(*step[:2])
            session.send(dialogue, Say(calls=(call,)), headers=HEADERS)
            dialogue.result(call.id, *step[2:])
    session.send(dialogue, None, headers=HEADERS)
    return session.records


def news(records):
    return [(r.turn, f.code) for r in records for f in r.findings if f.new and f.code.startswith("repeated")]


@pytest.mark.parametrize(
    ("steps", "turn"),
    [
        ([READ] * 2, None),
        ([READ] * 3, 4),
        ([READ] * 8, 4),
        ([READ, SEARCH] * 2, None),
        ([READ, SEARCH] * 5, 6),
        ([READ, SEARCH, READ, EDIT] * 3, 10),
        ([EDIT, TEST] * 4, 6),
        ([READ, SEARCH, EDIT, COMPACT] * 3, 8),
        ([(*READ[:2], "Here is the result of running cat on the file that starts the processing. " * 3)] * 3, 4),
        ([("click", {"id": 7}, "OK")] * 4, None),
        ([("click", {"id": 7}, "OK")] * 5, 6),
        (
            [
                ("bash", {"command": "git status", "description": f"Look {n}"}, f"Wall time: 0.{n} seconds\nclean tree")
                for n in range(3)
            ],
            4,
        ),
    ],
)
def test_a_loop_is_one_finding_from_its_third_round(api, steps, turn):
    assert news(run(api, *steps)) == [(turn, CODE)] * bool(turn)


@pytest.mark.parametrize(
    "steps",
    [
        [step for n in range(5) for step in (("edit", {"text": str(n)}, EDIT[2]), TEST)],
        [("next_ticket", {}, f"The next ticket is TCK-10{n}7.") for n in range(5)],
        [("scroll", {}, "Scrolled down by one page.", [png(n)]) for n in range(5)],
        [("think", {"thought": f"Step {n}"}, "Your thought has been logged.") for n in range(5)],
        [("get_job", {"id": 4}, '{"id": 4, "state": "queued"}')] * 8,
        [("get_export", {"id": 4}, '{"done": false}')] * 8,
        [("bash", {"command": "kubectl get pods"}, "web-1   0/1   ContainerCreating")] * 8,
        [("bash", {"command": "gh pr checks"}, "lint\tpass\t12s\n" * 12 + "build\tpending\t0\n")] * 8,
        [("bash", {"command": "sleep 30; ls out"}, "There are no files in out.")] * 8,
        [("wait", {"seconds": 5}, "Five seconds have passed."), READ] * 4,
        [("zadanie", {"id": 4}, "Zadanie numer 4 jest w toku.")] * 8,
        [READ, "Look again."] * 4,
        [step for n in range(4) for step in (READ, ("edit", {"text": str(n)}, EDIT[2]), COMPACT)],
    ],
)
def test_progress_polling_and_a_users_requests_are_no_loop(api, steps):
    assert news(run(api, *steps)) == []


@pytest.mark.parametrize("steps", [[TEST] * 6, [TEST, READ] * 5, [TEST, TEST, TEST, COMPACT] * 3])
def test_a_loop_of_failures_is_not_reported_twice(api, steps):
    assert [code for _, code in news(run(api, *steps))] == ["repeated-failure"]


def test_calls_written_as_text(api):
    session, dialogue = Session(), Dialogue(api).user("Fix the layout.")
    for n in range(4):
        session.send(dialogue, f"THOUGHT: look {n}.\n\n```bash\ncat page.html\n```")
        dialogue.user("<returncode>0</returncode>\n<output>\n<h1>Office</h1>\n</output>")
    assert news(session.records) == [(4, CODE)]
    assert finding(session.records[-1], CODE).evidence[0].quote == "cat page.html"


@pytest.mark.parametrize("status", [200, 500])
def test_a_request_that_is_sent_again_adds_no_round(api, status):
    session, dialogue = Session(), Dialogue(api).user("Move the shop to the new tax API.")
    run(api, READ, session=session, dialogue=dialogue)
    for _ in range(4):
        session.send(dialogue, Say("It sums the rows.", status=status), keep=False, headers=HEADERS)
    assert news(session.records) == []


def test_the_rounds_survive_a_restart_and_hold_no_text(api):
    session, dialogue = Session(capture="metrics"), Dialogue(api).user("Move the shop to the new tax API.")
    assert news(run(api, READ, SEARCH, COMPACT, READ, session=session, dialogue=dialogue)) == []
    state = session.report.conversation
    assert b"cart" not in encode_state(state)
    restarted = Session(Stored(state))
    restarted.send(dialogue, Say(calls=(ToolCall(*SEARCH[:2]),)), headers=HEADERS)
    assert CODE in found(run(api, COMPACT, READ, session=restarted, dialogue=dialogue)[-1])


def test_the_diagnosis_is_a_loop_and_names_the_compaction(api):
    diagnosis = diagnose(run(api, *[READ, SEARCH, EDIT, COMPACT] * 3))
    assert (diagnosis.shape, diagnosis.onset_turn, diagnosis.causes[0]) == ("loop", 8, CODE)
    assert "A compaction took the earlier rounds" in diagnosis.summary


CREDIT = ("bash", {"command": "./manage credit demo 10"}, "balance 10")
MAIL = ("send_email", {"to": "ann@shop.example", "text": "Check the invoice."}, "Sent.")


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([CREDIT, "Now list the open invoices.", READ, COMPACT, CREDIT], True),
        ([MAIL, READ, COMPACT, SEARCH, MAIL], True),
        ([MAIL, READ, MAIL], False),
        ([CREDIT, READ, COMPACT, CREDIT], False),
        ([CREDIT, READ, COMPACT, "Give the demo account 10 more.", CREDIT], False),
        ([MAIL, READ, COMPACT, "Once more, please.", MAIL], False),
        ([(*MAIL[:2], "Error: no route"), READ, COMPACT, MAIL], False),
        ([(*TEST[:2], "3 passed"), "Now the invoices.", READ, COMPACT, (*TEST[:2], "3 passed")], False),
        ([READ, "Now the invoices.", SEARCH, COMPACT, READ], False),
    ],
)
def test_finished_work_is_done_again_after_a_summary(api, steps, expected):
    assert [code for _, code in news(run(api, *steps))] == [CODE] * expected
