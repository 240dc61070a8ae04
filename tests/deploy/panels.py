"""The committed dashboards, and their queries as Grafana would send them."""

import json

from tests.deploy.monitors import DEPLOY

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(DEPLOY.glob("grafana/dashboards/*.json"))}
TARGETS = [
    (panel["title"], target)
    for dashboard in DASHBOARDS.values()
    for panel in dashboard["panels"]
    for target in panel.get("targets", ())
]
QUERIES = {title: target["expr"] for title, target in TARGETS}
# Longest name first.
VARIABLES = {"$__rate_interval_ms": "300000", "$__rate_interval": "5m", "$__range": "6h"}


def panel(prometheus, title, agent=".*", model=".*"):
    expression = QUERIES[title]
    for name, value in (VARIABLES | {"$agent": agent, "$model": model}).items():
        expression = expression.replace(name, value)
    return prometheus.query(expression)
