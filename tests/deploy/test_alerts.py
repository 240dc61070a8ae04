import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from rotgauge.model.findings import Code, TruncationKind

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
RULES = [rule for group in yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"] for rule in group["rules"]]
CASES = sorted(DEPLOY.glob("*.test.yml"))
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}


def test_promtool_accepts_the_configuration_and_passes_every_case(program):
    promtool = program("promtool")

    def run(arguments):
        return subprocess.run([promtool, *arguments.split()], cwd=DEPLOY, capture_output=True, text=True)

    commands = [f"test rules {path.name}" for path in CASES]
    # Side by side, since each file takes seconds.
    with ThreadPoolExecutor() as pool:
        for done in pool.map(run, [*commands, "check config --lint-fatal prometheus.yml compose/prometheus.yml"]):
            assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_has_a_runbook_entry_and_a_case_that_fires(name):
    assert ALERTS[name]["annotations"]["runbook"] == f"docs/monitoring.md#{name.lower()}"
    assert f"\n### {name}\n" in (ROOT / "docs/monitoring.md").read_text()
    assert any(f'{{alertname="{name}"' in path.read_text() for path in CASES)


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_says_what_happened_and_one_about_an_agent_has_a_page(name):
    annotations = ALERTS[name]["annotations"]
    assert annotations["summary"].endswith(".")
    assert annotations["description"].endswith(".")
    assert ("page" in annotations) == ("$labels.agent" in annotations["summary"])
    assert set(re.findall(r"\w+(?:-\w+)+", annotations.get("page", ""))) <= set(Code)


def test_the_rules_name_only_kinds_that_exist():
    selectors = re.findall(r'kind[=!~]+"([^"]+)"', " ".join(rule["expr"] for rule in RULES))
    named = {kind for selector in selectors for kind in selector.split("|")}
    assert {"newest_image", "newest_message", "essential", "upstream", "overflow"} <= named <= set(TruncationKind)


def test_the_rules_name_only_codes_and_metrics_that_exist():
    expressions = " ".join(rule["expr"] for rule in RULES)
    codes = {code for selector in re.findall(r'code[=!~]+"([^"]+)"', expressions) for code in selector.split("|")}
    assert set() < codes <= set(Code)
    metrics = set(re.findall(r"(?<![:\w])(rotgauge_\w+?)(?:_count)?\b", expressions))
    exposed = set(re.findall(r"`(rotgauge_\w+)` \|", (ROOT / "docs/monitoring.md").read_text()))
    assert set() < metrics <= exposed
