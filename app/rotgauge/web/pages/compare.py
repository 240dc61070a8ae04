"""The page that sets two prompt versions, models or periods side by side."""

from collections.abc import Mapping, Sequence

from rotgauge.diagnosis.compare import SideBySide, wording
from rotgauge.store import Version
from rotgauge.web.pages.environment import render
from rotgauge.web.pages.links import Links

_VERSIONS_SHOWN = 20


def compare_page(
    report: SideBySide | None,
    problem: str | None,
    query: Mapping[str, str],
    versions: Sequence[Version],
    previous: Mapping[Version, Version],
    links: Links,
) -> str:
    """`problem` says why there is no report. `previous` has the version that came before each."""
    return render(
        "compare.html",
        links,
        section="compare",
        report=report,
        problem=problem,
        query=query,
        versions=versions[:_VERSIONS_SHOWN],
        previous=previous,
        words=wording,
    )
