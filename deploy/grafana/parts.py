"""The queries, panels and frame that the dashboards are made of."""

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import (
    BigValueGraphMode,
    DataSourceRef,
    GraphDrawStyle,
    StackingMode,
    VizOrientation,
)
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DashboardLinkType,
    Threshold,
    ThresholdsMode,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
CHOSEN = 'agent=~"$agent", model=~"$model"'
PAIR = "agent, model"
NAME = "{{agent}}, {{model}}"
STEP, RANGE = "$__rate_interval", "$__range"
PROXY = "${proxy:raw}"
PERIOD = "since=${__from:date:seconds}&until=${__to:date:seconds}"

Panel = stat.Panel | timeseries.Panel | bargauge.Panel
Rows = dict[str, list[Panel]]


def events(counter: str, by: str = "", where: str = "", window: str = STEP, gap: str = "6h") -> str:
    """How far a counter rose. increase() alone leaves out the value at which a series is born, often its only event.

    A series that was away for longer than `gap` counts as born again.
    """
    series = f"{counter}{{{', '.join(filter(None, (CHOSEN, where)))}}}"
    born = f"min_over_time({series}[{window}]) unless last_over_time({series}[{gap}] offset {window})"
    # The made-up label keeps `or` from dropping one of the two.
    return f'sum by ({by}) (increase({series}[{window}]) or label_replace({born}, "born", "yes", "", ""))'


def total(counter: str, by: str = "", where: str = "") -> str:
    return f"round({events(counter, by, where, RANGE)})"


def per_minute(counter: str, by: str, where: str = "") -> str:
    return f"{events(counter, by, where)} * 60000 / $__rate_interval_ms"


def p95(histogram: str) -> str:
    # Buckets are many, and one that is counted anew does little harm to a quantile: so, a short look back.
    return f"histogram_quantile(0.95, {events(f'{histogram}_bucket', f'le, {PAIR}', gap='5m')})"


def adherence(counter: str, by: str, window: str = RANGE) -> str:
    judged = events(counter, by, 'verdict=~"kept|broken"', window)
    kept = events(counter, by, 'verdict="kept"', window)
    # With no rule kept there is no such series, and that must read 0%.
    return f"({kept} or 0 * {judged}) / ({judged} > 0)"


def links(legend: str = "", only: str = "", page: str = "") -> list[dashboard.DashboardLink]:
    """From a series to the proxy's list of its conversations, or to another `page`.

    The list is filtered by the agent and code in the series' legend, the time range, and the parameters in `only`.
    """
    if "{{instance}}" in legend:
        return []
    labels = [name for name in ("agent", "code") if "{{" + name + "}}" in legend]
    query = [f"{name}=${{__field.labels.{name}:percentencode}}" for name in labels] + [only, "" if page else PERIOD]
    url = f"{PROXY}/{f'rotgauge/{page}' if page else ''}?{'&'.join(filter(None, query))}"
    return [dashboard.DashboardLink(f"Open the {page or 'conversations'}").url(url).target_blank(True)]


def number(title: str, description: str, counter: str, where: str = "", only: str = "", bad: bool = True) -> stat.Panel:
    # Zero only while the proxy is seen: with no data at all, a green 0 would be a lie.
    none = f"0 * group(last_over_time(rotgauge_requests_total{{{CHOSEN}}}[{RANGE}]))"
    colours = [Threshold(color="green"), Threshold(value=1, color="red")] if bad else [Threshold(color="text")]
    return (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(prometheus.Dataquery().ref_id("A").expr(f"{total(counter, where=where)} or {none}").instant())
        .thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(colours))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(BigValueGraphMode.NONE)
        .data_links(links(only=only))
        .span(8)
        .height(4)
    )


def ranking(
    title: str, description: str, query: str, legend: str = NAME, unit: str = "short", page: str = ""
) -> bargauge.Panel:
    """A bar for each series, over the whole time range."""
    panel = (
        bargauge.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).legend_format(legend).instant())
        .thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps([Threshold(color="blue")]))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .orientation(VizOrientation.HORIZONTAL)
        .data_links(links(legend, page=page))
        .unit(unit)
        .min(0)
        .span(12)
        .height(8)
    )
    return panel.max(1) if unit == "percentunit" else panel


def lines(
    title: str, description: str, query: str, legend: str = NAME, unit: str = "short", only: str = ""
) -> timeseries.Panel:
    return (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(SOURCE)
        .with_target(prometheus.Dataquery().ref_id("A").expr(query).legend_format(legend).range())
        .legend(common.VizLegendOptions().show_legend(True))
        .data_links(links(legend, only))
        .unit(unit)
        .min(0)
        .span(12)
        .height(8)
    )


def bars(
    title: str, description: str, query: str, legend: str, unit: str = "short", only: str = ""
) -> timeseries.Panel:
    return (
        lines(title, description, query, legend, unit, only)
        .draw_style(GraphDrawStyle.BARS)
        .fill_opacity(80)
        .stacking(common.StackingConfig().mode(StackingMode.NORMAL))
    )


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


def render(uid: str, name: str, rows: Rows) -> str:
    others = dashboard.DashboardLink("rotgauge").type(DashboardLinkType.DASHBOARDS).tags(["rotgauge"])
    proxy = "http://127.0.0.1:8417"
    shown = VariableOption(text=proxy, value=proxy)
    board = (
        dashboard.Dashboard(f"rotgauge: {name}")
        .uid(uid)
        .tags(["rotgauge"])
        .time("now-6h", "now")
        .refresh("1m")
        .link(others.include_vars(True).keep_time(True))
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(choice("agent"))
        .with_variable(choice("model", ', agent=~"$agent"'))
        .with_variable(dashboard.TextBoxVariable("proxy").label("Proxy's address").default_value(proxy).current(shown))
    )
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for place, panel in enumerate(built.panels, 1):
        panel.id_val = place
    return JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"
