import re
import subprocess
from pathlib import Path

import pytest
import yaml

from rotgauge.model.findings import TruncationKind

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
RULES = [rule for group in yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"] for rule in group["rules"]]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}


@pytest.mark.parametrize("arguments", ["check config --lint-fatal prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_accepts(program, arguments):
    done = subprocess.run([program("promtool"), *arguments.split()], cwd=DEPLOY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_has_a_runbook_entry_and_a_case_that_fires(name):
    assert ALERTS[name]["annotations"]["runbook"] == f"docs/monitoring.md#{name.lower()}"
    assert f"\n### {name}\n" in (ROOT / "docs/monitoring.md").read_text()
    assert f'alertname="{name}"' in (DEPLOY / "alerts.test.yml").read_text()


def test_the_rules_name_only_kinds_that_exist():
    selectors = re.findall(r'kind[=!~]+"([^"]+)"', " ".join(rule["expr"] for rule in RULES))
    named = {kind for selector in selectors for kind in selector.split("|")}
    assert {"newest_image", "upstream", "overflow"} <= named <= set(TruncationKind)
