"""The list of conversations: titles, search, periods, and the order by harm."""

import pytest

from rotgauge.model.findings import Code
from rotgauge.settings import Settings
from rotgauge.store import Filter, Order, Store
from tests.builders import Dialogue, Session
from tests.store.reports import finding, report

SECRET = "sk-" + "a1B2c3D4" * 6


@pytest.fixture
def store(tmp_path):
    with Store(Settings(data_dir=tmp_path)) as store:
        yield store


def ids(store, order=Order.RECENT, **wanted):
    found = [item.id for item in store.search(Filter(**wanted), order, 50).items]
    assert store.matches(Filter(**wanted)) == len(found)
    return found


@pytest.mark.parametrize(
    ("task", "title"),
    [
        ("Mend the\n  login form.", "Mend the login form."),
        ("<task>\nMake List<int> faster.\n</task>", "Make List<int> faster."),
        ("<system-reminder>Be careful.</system-reminder>Add a test.", "Add a test."),
        (f"Rotate {SECRET} today.", "Rotate [masked] today."),
        ("Open https://" + "x" * 200, "Open https://" + "x" * 86 + "…"),
        ("word " * 100, "word " * 19 + "word…"),
    ],
)
def test_the_title_is_the_start_of_the_users_first_words(task, title):
    session, dialogue = Session(), Dialogue().user(task)
    session.send(dialogue)
    assert session.send(dialogue.user("Now something else.")).title == title


@pytest.mark.parametrize(("capture", "is_kept"), [("metrics", False), ("evidence", True)])
def test_the_title_and_the_clients_id_obey_the_capture_level(store, capture, is_kept):
    session = Session(capture=capture)
    session.send(Dialogue().user("Feed the zebra."), headers={"x-claude-code-session-id": "abc-123"})
    store.save(session.report)
    (summary,) = store.conversations().items
    assert (summary.title, summary.client_id) == (("Feed the zebra.", "abc-123") if is_kept else (None, None))
    assert [bool(ids(store, q=word)) for word in ("zebra", "abc-123", summary.id[-6:])] == [is_kept, is_kept, True]


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ("ŻÓŁW", ["b"]),
        ("login mend", ["a"]),
        ("login żółw", []),
        ("%", ["a"]),
        ("_", ["b"]),
        ("' OR 1=1 --", []),
        ("\x00", []),
        ("Billing", ["b"]),
        ("  ", ["b", "a"]),
    ],
)
def test_a_search_finds_all_its_words_as_plain_text(store, q, expected):
    store.save(report("a", title="Mend 100% of the login form"))
    store.save(report("b", title="Nakarm żółwia", client_id="run_7", agent="billing"))
    assert ids(store, q=q) == expected


@pytest.mark.parametrize(
    ("period", "expected"),
    [({"since": 20}, ["a"]), ({"since": 21}, []), ({"until": 10}, []), ({"since": 12, "until": 15}, ["a"])],
)
def test_a_period_finds_the_conversations_that_overlap_it(store, period, expected):
    store.save(report("a", 1, time=10.0))
    store.save(report("a", 2, time=20.0))
    assert ids(store, **period) == expected


def test_the_worst_is_the_one_with_the_most_harm_and_a_cursor_keeps_that_order(store):
    runs = [("broken", Code.RULE_BROKEN, 11), ("large", Code.OVER_BUDGET, 40), ("short", Code.RULE_BROKEN, 3)]
    for start, (name, code, length) in enumerate(runs):
        for turn in range(1, length + 1):
            store.save(report(name, turn, time=100.0 * start + turn, findings=(finding(code, new=turn == 1),)))
            if turn == 2:
                store.flush()
    first = store.search(Filter(), Order.WORST, 1)
    rest = store.search(Filter(), Order.WORST, 5, first.next)
    listed = [(item.id, item.harmed_turns) for item in first.items + rest.items]
    assert listed == [("broken", 11), ("short", 3), ("large", 1)]
