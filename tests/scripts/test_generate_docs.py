import re

from rotgauge.checks import Check
from rotgauge.model.findings import Code
from rotgauge.settings import load
from rotgauge.settings.models import ModelOverride
from rotgauge.settings.thresholds import Thresholds
from scripts import generate_docs


def test_check_fails_on_drift_and_writes_nothing(tmp_path, capsys):
    assert generate_docs.main([], tmp_path) == 0
    assert generate_docs.main(["--check"], tmp_path) == 0
    (tmp_path / "checks.md").write_text("Old")
    assert generate_docs.main(["--check"], tmp_path) == 1
    assert "docs/checks.md is out of date" in capsys.readouterr().err
    assert (tmp_path / "checks.md").read_text() == "Old"


def test_every_code_has_a_section():
    assert set(re.findall(r"^## (.+)", generate_docs.checks_page(), re.MULTILINE)) == set(Code)


def test_the_example_file_loads(tmp_path):
    example = tmp_path / "example.toml"
    example.write_text(generate_docs.settings_page().split("```toml\n")[1].split("```")[0])
    checks = load({}, example).for_agent("translator").checks
    assert (checks.tool_output_share, checks.budget_near) == (0.6, 0.9)


def test_every_key_is_on_the_settings_page_as_a_row_or_as_advanced():
    rows, advanced = generate_docs.settings_page().split("## Advanced")
    keys = {*Thresholds.model_fields, *ModelOverride.model_fields}
    assert {key for key in keys if f"| `{key}` |" not in rows} == generate_docs.ADVANCED
    assert {key for key in keys if f"`{key}`" in advanced} == generate_docs.ADVANCED


def test_details_and_near_misses_stay_in_the_docstring():
    doc = "It looped.\n\nDetails: one line,\nand another.\n\nWhy it matters: cost.\nFix: stop.\nNot reported: a poll."
    check = Check(Code.REPEATED_ACTION, lambda turn, settings: iter(()), doc)
    assert list(generate_docs.section(check))[1] == "It looped.\n\n**Why it matters:** cost.\n\n**Fix:** stop."
