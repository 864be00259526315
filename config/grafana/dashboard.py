"""Prints the Grafana dashboard. `make dashboard` writes it to dashboards/idsd.json."""

import json
import string

from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders import dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
CHOSEN = '{job="idsd", instance=~"$sensor"}'
CLASS_COLORS = {
    "probe": "yellow",
    "dos": "orange",
    "r2l": "red",
    "u2r": "purple",
    "anomaly": "blue",
}
SEVERITY_COLORS = {"critical": "dark-red", "high": "red", "medium": "orange", "low": "yellow"}
STATE_COLORS = {"open": "red", "ended": "text", "suppressed": "text", "unknown": "orange"}
PER_INCIDENT = "instance, incident_id"
# The sensors that judge no traffic. While there is one, "no incidents" is not known.
BLIND = f"up{CHOSEN} == 0 or idsd_stalled{CHOSEN} == 1"


def chosen(matcher):
    return f"{CHOSEN[:-1]}, {matcher}}}"


def peak(gauge, over="max"):
    """A plain query would miss whatever fell between two points of a long time range."""
    return f"{over}_over_time({gauge}{CHOSEN}[$__rate_interval])"


def incidents(state=".+"):
    """Each incident of the time range once, with its latest labels, if it is in that state."""

    def updates(states):
        selector = chosen(f'state=~"{states}"')
        return f"max_over_time(idsd_incident_update_time_seconds{selector}[$__range])"

    return f"(topk by ({PER_INCIDENT}) (1, {updates('.+')}) and {updates(state)})"


def unless_blind(figure):
    return f"{figure} > 0 or ({figure} unless on () ({BLIND}))"


def rate(counter):
    return f"rate({counter}{CHOSEN}[$__rate_interval])"


def panel(builder, title, description, queries, *, width, height):
    for name, query in zip(string.ascii_uppercase, queries, strict=False):
        builder.with_target(query.ref_id(name).datasource(SOURCE))
    return (
        builder.title(title).description(description).datasource(SOURCE).span(width).height(height)
    )


def setting(name, value):
    return model.DynamicConfigValue(id_val=name, value=value)


def tile(title, description, expression, *, colors=("green", "red"), unit="none", zero=None):
    """One figure, which takes the second colour from 1 on. No data is never green."""
    steps = [model.Threshold(color=colors[0]), model.Threshold(value=1, color=colors[1])]
    missing = model.DashboardSpecialValueMapOptions(
        match=model.SpecialValueMatch.NULL_AND_NAN,
        result=model.ValueMappingResult(text="unknown", color="orange"),
    )
    words = {"0": model.ValueMappingResult(text=zero)} if zero else {}
    builder = (
        stat.Panel()
        .unit(unit)
        .graph_mode(common.BigValueGraphMode.NONE)
        .reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .mappings([model.SpecialValueMap(options=missing), model.ValueMap(options=words)])
    )
    query = prometheus.Dataquery().expr(expression).instant()
    return panel(builder, title, description, [query], width=4, height=3)


def listing(title, description, expressions, columns, *, sort_by, width, height=7, empty="No data"):
    """A table. `columns` gives the headings of labels and values, in order."""
    layout = {
        "excludeByName": {"Time": True, "job": True},
        "indexByName": {name: index for index, name in enumerate(columns)},
        "renameByName": columns,
    }
    builder = (
        table.Panel()
        .no_value(empty)
        .with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=layout))
        .sort_by([options.TableSortByFieldState().display_name(sort_by).desc(True)])
    )
    queries = [
        prometheus.Dataquery().expr(expression).instant().format(PromQueryFormat.TABLE)
        for expression in expressions
    ]
    return panel(builder, title, description, queries, width=width, height=height)


def graph(title, description, lines, unit, *, width=8):
    """A graph over time. `lines` gives the expression for each legend."""
    builder = (
        timeseries.Panel()
        .unit(unit)
        .min(0)
        .fill_opacity(10)
        .show_points(common.VisibilityMode.NEVER)
        .legend(options.VizLegendOptions().show_legend(True))
        .tooltip(options.VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI))
    )
    if "{{class}}" in lines:
        for name, color in CLASS_COLORS.items():
            fixed = {"mode": "fixed", "fixedColor": color}
            builder.override_by_name(name, [setting("color", fixed)])
    queries = [
        prometheus.Dataquery().expr(expression).legend_format(legend).range()
        for legend, expression in lines.items()
    ]
    return panel(builder, title, description, queries, width=width, height=8)


def incident_table():
    # Last seen open, but not firing now: its sensor has stopped, or cannot be reached.
    firing = f"idsd_incident_firing_time_seconds{CHOSEN}"
    interrupted = f"{incidents('open')} unless on ({PER_INCIDENT}) {firing}"
    unknown = f'label_replace({interrupted}, "state", "unknown", "", "")'
    rows = f"{unknown} or on ({PER_INCIDENT}) {incidents()}"
    starts = f"max_over_time(idsd_incident_first_seen_time_seconds{CHOSEN}[$__range])"
    columns = {
        "Value": ("Start", 155),
        "severity": ("Severity", 80),
        "state": ("State", 95),
        "kind": ("Kind", 165),
        "attacker": ("Attacker", 175),
        "victim": ("Target", 175),
        "summary": ("What happened", None),
        "incident_id": ("ID", 105),
        "instance": ("Sensor", 125),
    }
    builder = listing(
        "Incidents",
        "The incidents of the time range. `idsd alerts show ID` tells why one fired.",
        [
            f"1000 * max by ({PER_INCIDENT}) ({starts})"
            f" + on ({PER_INCIDENT}) group_right () 0 * ({rows})"
        ],
        {name: heading for name, (heading, _) in columns.items()},
        sort_by="Start",
        width=24,
        height=10,
        empty="No incident was recorded in this time range",
    )
    for heading, width in columns.values():
        layout = setting("custom.width", width) if width else setting("custom.wrapText", True)
        builder.override_by_name(heading, [layout])
    return (
        builder.override_by_name("Start", [setting("unit", "dateTimeAsIso")])
        .override_by_name("Severity", colored(SEVERITY_COLORS, "color-background"))
        .override_by_name("State", colored(STATE_COLORS, "color-text"))
    )


def colored(colors, cell_type):
    results = {name: model.ValueMappingResult(color=color) for name, color in colors.items()}
    return [
        setting("mappings", [model.ValueMap(options=results)]),
        setting("custom.cellOptions", {"type": cell_type}),
    ]


def top_hosts(title, label):
    return listing(
        title,
        "The hosts with the most incidents in the time range. `multiple` is several addresses.",
        [f"topk(10, count by ({label}) {incidents('open|ended')})"],
        {label: "Host", "Value": "Incidents"},
        sort_by="Incidents",
        width=12,
        empty="None recorded",
    )


def incident_annotations():
    starts = f"max_over_time(idsd_incident_first_seen_time_seconds{CHOSEN}[$__rate_interval])"
    return {
        "name": "Incidents",
        "datasource": SOURCE,
        "enable": True,
        "iconColor": "red",
        "expr": f"1000 * {starts}",
        "useValueForTime": True,
        "titleFormat": "{{kind}}",
        "textFormat": "{{source}} against {{target}}",
        "tagKeys": "incident_id",
    }


def attack_panels():
    open_incidents = f"sum(idsd_open_incidents{CHOSEN})"
    urgent = chosen('severity=~"critical|high"')
    no_problem = f"0 * count(up{CHOSEN})"
    yield tile("Open incidents", "Attacks that have not ended.", unless_blind(open_incidents))
    yield tile(
        "Critical or high",
        "Open incidents to look at first.",
        unless_blind(f"sum(idsd_open_incidents{urgent})"),
    )
    yield tile(
        "Under attack since",
        "The start of the oldest among the most severe open incidents.",
        f"1000 * min(idsd_incident_start_time_seconds{CHOSEN}) or {unless_blind(open_incidents)}",
        unit="dateTimeFromNow",
        zero="no attack",
    )
    yield tile(
        "Latest incident",
        "When an incident last opened, since the sensor started.",
        unless_blind(f"1000 * max(idsd_last_incident_time_seconds{CHOSEN})"),
        unit="dateTimeFromNow",
        colors=("text", "text"),
        zero="none",
    )
    yield tile(
        "Sensors down",
        "Sensors that are stalled, or that Prometheus cannot reach. They report no incidents.",
        f"count({BLIND}) or {no_problem}",
    )
    problems = (
        BLIND,
        f"idsd_interface_up{CHOSEN} == 0",
        f"idsd_feed_warning{CHOSEN} == 1",
        f"idsd_output_up{CHOSEN} == 0",
        f"idsd_last_reload_successful{CHOSEN} == 0",
        f"increase(idsd_interface_frames_total{CHOSEN}[10m]) == 0"
        f" and idsd_interface_frames_total{CHOSEN} offset 10m",
        f"100 * rate(idsd_interface_frames_dropped_total{CHOSEN}[5m])"
        f" > rate(idsd_interface_frames_total{CHOSEN}[5m])",
    )
    yield tile(
        "Health problems",
        "Sensors down, interfaces that are down, silent or losing frames, warnings about the feed,"
        " failing outputs and refused reloads. The last row has the details.",
        f"count({' or '.join(problems)}) or {no_problem}",
        colors=("green", "orange"),
    )
    yield incident_table()
    yield top_hosts("Top attackers", "attacker")
    yield top_hosts("Top targets", "victim")
    yield (
        graph(
            "Open incidents by class",
            "When each attack began and ended.",
            {"{{class}}": f"sum by (class) ({peak('idsd_open_incidents')})"},
            "none",
        )
        .line_interpolation(common.LineInterpolation.STEP_AFTER)
        .decimals(0)
    )
    yield graph(
        "Alarms",
        "Flagged flows a second. The alarms of one attack make one incident.",
        {"{{class}}": f"sum by (class) ({rate('idsd_alarms_total')})"},
        "short",
    )
    yield graph(
        "Suppressed alarms",
        "Alarms a second that the model's filter, a mark or a rule suppressed.",
        {"{{by}}": f"sum by (by) ({rate('idsd_alarms_suppressed_total')})"},
        "short",
    )


def health_panels():
    frames, dropped = rate("idsd_frames_total"), rate("idsd_frames_dropped_total")
    interface_up = peak("idsd_interface_up", "min")
    delays = f"sum by (instance, le) ({rate('idsd_detection_delay_seconds_bucket')})"
    yield graph(
        "Traffic",
        "Frames and new connections a second.",
        {"{{instance}} frames": frames, "{{instance}} connections": rate("idsd_connections_total")},
        "short",
    )
    yield graph(
        "Packet loss",
        "The share of frames that the kernel dropped before the sensor read them.",
        {"{{instance}}": f"{dropped} / clamp_min({frames} + {dropped}, 1e-9)"},
        "percentunit",
    ).axis_soft_max(0.01)
    yield graph(
        "Skipped frames",
        "Frames a second that joined no flow, by reason.",
        {"{{reason}}": f"sum by (reason) ({rate('idsd_frames_skipped_total')})"},
        "short",
    )
    yield (
        graph(
            "Problems",
            "1 while a sensor or an interface is down, the feed is impaired, an output fails or the"
            " latest reload was refused.",
            {
                "{{instance}} down": f"1 - {peak('up', 'min')}",
                "{{instance}} stalled": peak("idsd_stalled"),
                "{{interface}} down": f"1 - min by (interface) ({interface_up})",
                "feed {{kind}}": f"max by (kind) ({peak('idsd_feed_warning')})",
                "{{output}} failing": f"max by (output) (1 - {peak('idsd_output_up', 'min')})",
                "reload refused": f"max(1 - {peak('idsd_last_reload_successful', 'min')})",
            },
            "none",
        )
        .line_interpolation(common.LineInterpolation.STEP_AFTER)
        .decimals(0)
        .max(1)
    )
    yield graph(
        "Detection delay",
        "From the capture of a frame until the sensor has read it: the 99th percentile. Live only.",
        {"{{instance}}": f"histogram_quantile(0.99, {delays})"},
        "s",
    )
    yield graph(
        "Queue fill",
        "A full detection queue loses frames, and a full output queue loses alerts.",
        {"{{queue}}": f"max by (queue) ({peak('idsd_queue_depth')} / idsd_queue_capacity{CHOSEN})"},
        "percentunit",
    ).max(1)
    yield graph(
        "Table fill",
        "Each table on the sensor where it is fullest.",
        {
            "{{table}}": "max by (table)"
            f" ({peak('idsd_table_entries')} / idsd_table_capacity_entries{CHOSEN})"
        },
        "percentunit",
    ).max(1)
    yield graph(
        "Evictions",
        "Live entries a second that a full table evicted.",
        {"{{table}}": f"sum by (table) ({rate('idsd_table_evictions_total')})"},
        "short",
    )
    yield graph(
        "Alert delivery",
        "Alerts a second that each output delivered or dropped.",
        {
            "{{output}} delivered": f"sum by (output) ({rate('idsd_output_alerts_total')})",
            "{{output}} lost": f"sum by (output) ({rate('idsd_output_lost_total')})",
        },
        "short",
    )
    yield graph(
        "CPU",
        "100% is one core.",
        {"{{instance}}": rate("process_cpu_seconds_total")},
        "percentunit",
        width=6,
    )
    yield graph(
        "Memory",
        "Resident memory.",
        {"{{instance}}": f"process_resident_memory_bytes{CHOSEN}"},
        "bytes",
        width=6,
    )
    yield listing(
        "Sensors",
        "The sensors that answer.",
        [
            f"1000 * max by (instance, sensor, version, model) (process_start_time_seconds{CHOSEN}"
            " * on (instance) group_left (sensor, version) idsd_build_info"
            " * on (instance) group_left (model) idsd_model_info)"
        ],
        {
            "sensor": "Name",
            "instance": "Address",
            "version": "Version",
            "model": "Model",
            "Value": "Started",
        },
        sort_by="Started",
        width=12,
    ).override_by_name("Started", [setting("unit", "dateTimeFromNow")])


def build():
    sensors = (
        dashboard.QueryVariable("sensor")
        .label("Sensor")
        .datasource(SOURCE)
        .query('label_values(up{job="idsd"}, instance)')
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .multi(True)
        .include_all(True)
        .all_value(".+")
        .current(model.VariableOption(text="All", value="$__all"))
    )
    sources = (
        dashboard.DatasourceVariable("datasource")
        .label("Data source")
        .type("prometheus")
        .current(model.VariableOption(text="Prometheus (idsd)", value="idsd-prometheus"))
    )
    board = (
        dashboard.Dashboard("idsd")
        .uid("idsd-overview")
        .tags(["idsd"])
        .time("now-1h", "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(sources)
        .with_variable(sensors)
    )
    board.with_row(dashboard.Row("Am I under attack?"))
    for each in attack_panels():
        board.with_panel(each)
    health = dashboard.Row("Is the sensor healthy?").collapsed(True)
    for each in health_panels():
        health.with_panel(each)
    built = board.with_row(health).build()
    for number, each in enumerate([*built.panels, *built.panels[-1].panels], start=1):
        each.id_val = number
    # The SDK has no fields for Prometheus's annotation queries.
    built.annotations.list_val = [incident_annotations()]
    return built


if __name__ == "__main__":
    print(json.dumps(build(), cls=JSONEncoder, indent=2, sort_keys=True))
