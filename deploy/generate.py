"""Writes the Grafana dashboards, and the alerts as a Kubernetes resource: python deploy/generate.py"""

from pathlib import Path
from textwrap import indent

from grafana.boards import BOARDS
from grafana.parts import render

DEPLOY = Path(__file__).parent
RULE = """\
# Written by deploy/generate.py from deploy/alerts.yml.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: rotgauge
spec:
"""


def files() -> dict[Path, str]:
    alerts = (DEPLOY / "alerts.yml").read_text(encoding="utf-8")
    written = {DEPLOY / "kubernetes/monitoring/rules.yml": RULE + indent(alerts, "  ")}
    for name, (uid, title, rows) in BOARDS.items():
        written[DEPLOY / f"grafana/dashboards/{name}.json"] = render(uid, title, rows())
    return written


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
