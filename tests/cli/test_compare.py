import json

import pytest

from rotgauge.settings import Settings
from rotgauge.store import Store
from tests.versions import NEW, OLD, fill, write_log


@pytest.fixture(autouse=True)
def _logs(tmp_path):
    write_log(tmp_path / "old.jsonl", OLD)
    write_log(tmp_path / "new.jsonl", NEW)
    write_log(tmp_path / "one.jsonl", NEW, runs=1)


def test_a_regression_between_two_logs_fails(rotgauge):
    result = rotgauge("compare", "old.jsonl", "new.jsonl")
    assert result.exit_code == 1
    assert "- Keep replies under 100 words.\n  + Keep replies under 50 words.\n" in result.stdout
    assert "Acme is" not in result.stdout
    assert result.stdout.endswith("Regression: 1 rule is kept less often.\n")


@pytest.mark.parametrize(
    ("arguments", "status", "outcome"),
    [
        ("new.jsonl old.jsonl", 0, "improvement"),
        ("old.jsonl old.jsonl", 0, "no-regression"),
        ("one.jsonl old.jsonl", 2, "untested"),
        ("old.jsonl new.jsonl --agent nobody", 2, "untested"),
        ("old.jsonl new.jsonl --fail-on never", 0, "regression"),
    ],
)
def test_the_status_follows_the_outcome(rotgauge, arguments, status, outcome):
    result = rotgauge("compare", "--format", "json", *arguments.split())
    assert (result.exit_code, json.loads(result.stdout)["outcome"]) == (status, outcome)


def test_the_store_gives_what_the_logs_give_and_the_latest_change_by_default(rotgauge, tmp_path):
    with Store(Settings(data_dir=tmp_path / "data")) as store:
        fill(store)
    stored, logged = (
        json.loads(rotgauge("compare", "--format", "json", *arguments).stdout)
        for arguments in (("--data-dir", "data"), ("old.jsonl", "new.jsonl"))
    )
    assert stored["before"]["usd"] > 0
    for side in ("before", "after"):
        assert [stored[side].pop("label")] == logged[side]["prompt_versions"]
        del logged[side]["label"]
    assert stored == logged


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("old.jsonl", "Give two logs"),
        ("old.jsonl model=gpt-4o", "Give two logs"),
        ("old.jsonl missing.jsonl", "missing.jsonl"),
        ("model=a model=b --data-dir nowhere", "There is no store"),
        ("model=a model=b --unroll", "are for logs"),
    ],
)
def test_bad_input_is_named(rotgauge, arguments, cause):
    result = rotgauge("compare", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_check_prints_the_bill(rotgauge):
    assert "Cost: $0.0050, for 1,440 input tokens (0% cached)" in rotgauge("check", "old.jsonl").stdout
