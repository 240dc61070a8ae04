import pytest

from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.builders import Dialogue, Session


@pytest.fixture
def stored(tmp_path):
    def store(**settings):
        session, dialogue = Session(**settings), Dialogue(system="Never use emoji.")
        with Store(Settings(data_dir=tmp_path / "kept")) as opened:
            for text in (
                "Build the report.\n\nKeep it \x1b[1mneat.",
                "From now on, answer in Polish. All amounts are in PLN.",
            ):
                session.send(dialogue.user(text).tool("read", "All dates are in UTC."))
                opened.save(session.report)
        return session.records[-1]

    return store


@pytest.fixture
def handoff(rotgauge, tmp_path):
    return lambda name: rotgauge("handoff", name, "--data-dir", str(tmp_path / "kept"))


def test_it_prints_the_task_the_rules_and_the_decisions(stored, handoff):
    result = handoff(stored().conversation)
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout == (
        "## Task\n\nAs the user first gave it:\n\n> Build the report.\n>\n> Keep it \ufffd[1mneat.\n\n"
        "## Rules\n\n- Never use emoji. (system, turn 1)\n- From now on, answer in Polish. (user, turn 2)\n\n"
        "## Decisions\n\n- All amounts are in PLN. (user, turn 2)\n"
    )


@pytest.mark.parametrize("name", ["nope", "", "\udcff", "a turn"])
def test_a_wrong_id_names_the_right_one(stored, handoff, name):
    record = stored()
    result = handoff(record.id if name == "a turn" else name)
    assert (result.exit_code, result.stdout) == (2, "")
    assert record.conversation in result.stderr


def test_a_metrics_store_has_no_text(stored, handoff):
    result = handoff(stored(capture="metrics").conversation)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--capture metrics" in result.stderr


def test_it_makes_no_store(handoff, tmp_path):
    result = handoff("any")
    assert result.exit_code == 2
    assert "no store at" in result.stderr
    assert not (tmp_path / "kept").exists()
