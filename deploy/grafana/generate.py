"""Writes the Grafana dashboard beside this file: python deploy/grafana/generate.py"""

from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import BigValueGraphMode, DataSourceRef, GraphDrawStyle, StackingMode
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    Threshold,
    ThresholdsMode,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

OUTPUT = Path(__file__).with_name("rotgauge.json")
SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
CHOSEN = 'agent=~"$agent", model=~"$model"'


def events(counter: str, by: str = "", where: str = "", window: str = "$__rate_interval") -> str:
    """How far a counter rose. increase() alone leaves out the value at which a series is born, often its only event."""
    series = f"{counter}{{{', '.join(filter(None, (CHOSEN, where)))}}}"
    born = f"min_over_time({series}[{window}]) unless last_over_time({series}[6h] offset {window})"
    # The made-up label keeps `or` from dropping one of the two.
    return f'sum by ({by}) (increase({series}[{window}]) or label_replace({born}, "born", "yes", "", ""))'


def per_minute(counter: str, by: str, where: str = "") -> str:
    return f"{events(counter, by, where)} * 60000 / $__rate_interval_ms"


def p95(histogram: str, by: str = "agent", where: str = CHOSEN) -> str:
    labels = ", ".join(filter(None, ("le", by)))
    return f"histogram_quantile(0.95, sum by ({labels}) (rate({histogram}_bucket{{{where}}}[$__rate_interval])))"


def losses(title: str, kind: str, description: str) -> stat.Panel:
    total = events("rotgauge_truncations_total", where=f'kind="{kind}"', window="$__range")
    # Zero only while the proxy is seen: with no data at all, a green 0 would be a lie.
    none = f"0 * group(last_over_time(rotgauge_requests_total{{{CHOSEN}}}[$__range]))"
    colours = [Threshold(color="green"), Threshold(value=1, color="red")]
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(prometheus.Dataquery().ref_id("A").expr(f"round({total}) or {none}").instant())
        .thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(colours))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(BigValueGraphMode.NONE)
        .span(8)
        .height(4)
    )


def lines(title: str, description: str, query: str, legend: str = "{{agent}}", unit: str = "short") -> timeseries.Panel:
    return (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).legend_format(legend).range())
        .legend(common.VizLegendOptions().show_legend(True))
        .unit(unit)
        .min(0)
        .span(12)
        .height(8)
    )


def bars(title: str, description: str, query: str, legend: str) -> timeseries.Panel:
    return (
        lines(title, description, query, legend)
        .draw_style(GraphDrawStyle.BARS)
        .fill_opacity(80)
        .stacking(common.StackingConfig().mode(StackingMode.NORMAL))
    )


def rows() -> dict[str, list[stat.Panel | timeseries.Panel]]:
    return {
        "Lost context": [
            losses("Newest images dropped", "newest_image", "The agent had a new image and did not send it."),
            losses("Cut by the upstream", "upstream", "The request succeeded, but the model read only a part of it."),
            losses("Refused as too long", "overflow", "The upstream refused the request for its length."),
            bars(
                "Truncations a minute",
                "Each event counts once. A steady old_image is an agent that keeps its newest images.",
                per_minute("rotgauge_truncations_total", "agent, kind") + " > 0",
                "{{agent}}: {{kind}}",
            ),
            bars(
                "Turns with a warning or an error, a minute",
                "A turn counts once for each code that it has.",
                per_minute("rotgauge_findings_total", "agent, code", 'severity!="info"'),
                "{{agent}}: {{code}}",
            ),
        ],
        "Context, 95th percentile": [
            lines("Tokens", "The size of a request.", p95("rotgauge_context_tokens")),
            lines(
                "Usable budget used",
                "Over 100%, a request is larger than the model is expected to use well.",
                p95("rotgauge_budget_used_ratio"),
                unit="percentunit",
            ),
            lines(
                "Tool output",
                "The share of a request that is raw tool output.",
                p95("rotgauge_tool_output_ratio"),
                unit="percentunit",
            ),
            lines("Images", "A line that rises and then goes flat is an image limit.", p95("rotgauge_images")),
        ],
        "Proxy": [
            lines(
                "Requests a minute",
                "By the status that the client got.",
                per_minute("rotgauge_requests_total", "agent, status"),
                "{{agent}}: {{status}}",
            ),
            lines(
                "Time to first byte, 95th percentile",
                "How long the upstream took to begin its reply.",
                p95("rotgauge_first_byte_seconds"),
                unit="s",
            ),
            lines(
                "Overhead, 95th percentile",
                "The proxy's own time for a turn, over all agents.",
                p95("rotgauge_overhead_seconds", by="", where=""),
                "overhead",
                unit="s",
            ),
            lines(
                "Internal errors since the proxy started",
                "Faults in the proxy's own analysis or store. Traffic goes on, but findings may be missing.",
                "sum by (stage) (rotgauge_internal_errors_total) or 0 * group(rotgauge_overhead_seconds_count)",
                "errors {{stage}}",
            ),
        ],
    }


def choice(label: str, among: str = "") -> dashboard.QueryVariable:
    # Truncations too, since an agent may report its own cuts and send nothing through the proxy.
    series = f'{{__name__=~"rotgauge_(requests|truncations)_total"{among}}}'
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(SOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.ALPHABETICAL_ASC)
        .multi(True)
        .include_all(True)
        .all_value(".*")
        .current(VariableOption(selected=True, text="All", value="$__all"))
    )


def render() -> str:
    board = (
        dashboard.Dashboard("rotgauge")
        .uid("rotgauge")
        .tags(["rotgauge"])
        .time("now-6h", "now")
        .refresh("1m")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(choice("agent"))
        .with_variable(choice("model", ', agent=~"$agent"'))
    )
    for title, panels in rows().items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for number, panel in enumerate(built.panels, 1):
        panel.id_val = number
    return JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(render(), encoding="utf-8")
