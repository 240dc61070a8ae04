import runpy
from pathlib import Path

import pytest

GRAFANA = Path(__file__).parents[2] / "deploy/grafana"


# The SDK prefers its second schema, which only the newest Grafana reads.
@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2:DeprecationWarning")
def test_the_committed_dashboard_is_what_its_generator_writes():
    rendered = runpy.run_path(str(GRAFANA / "generate.py"))["render"]()
    assert (GRAFANA / "rotgauge.json").read_text() == rendered, "run: python deploy/grafana/generate.py"
