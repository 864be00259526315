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


def tile(title, description, expression, *, colors=("green", "red"), limit=1, unit="none"):
    """One figure, which takes the second colour from `limit` on. No data is never green."""
    steps = [model.Threshold(color=colors[0]), model.Threshold(value=limit, color=colors[1])]
    missing = model.DashboardSpecialValueMapOptions(
        match=model.SpecialValueMatch.NULL_AND_NAN,
        result=model.ValueMappingResult(text="none", color="text"),
    )
    builder = (
        stat.Panel()
        .unit(unit)
        .graph_mode(common.BigValueGraphMode.NONE)
        .reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))
        .thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
        .mappings([model.SpecialValueMap(options=missing)])
    )
    query = prometheus.Dataquery().expr(expression).instant()
    return panel(builder, title, description, [query], width=4, height=4)


def listing(title, description, expressions, columns, *, sort_by, width):
    """A table of the present. `columns` gives the headings of labels and values, in order."""
    layout = {
        "excludeByName": {"Time": True},
        "indexByName": {name: index for index, name in enumerate(columns)},
        "renameByName": columns,
    }
    builder = (
        table.Panel()
        .no_value("-")
        .with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
        .with_transformation(model.DataTransformerConfig(id_val="organize", options=layout))
        .sort_by([options.TableSortByFieldState().display_name(sort_by).desc(True)])
    )
    queries = [
        prometheus.Dataquery().expr(expression).instant().format(PromQueryFormat.TABLE)
        for expression in expressions
    ]
    return panel(builder, title, description, queries, width=width, height=8)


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


def open_incidents():
    labels = "incident_id, severity, class, source, target, instance"
    colors = {
        name: model.ValueMappingResult(color=color) for name, color in SEVERITY_COLORS.items()
    }
    return (
        listing(
            "Who is attacking now",
            "Each sensor's most severe open incidents. `idsd alerts show ID` tells why one fired.",
            [
                f"1000 * max by ({labels}) (idsd_incident_start_time_seconds{CHOSEN})",
                f"max by ({labels}) (idsd_incident_alarms{CHOSEN})",
            ],
            {
                "severity": "Severity",
                "class": "Class",
                "source": "Attacker",
                "target": "Target",
                "Value #A": "Since",
                "Value #B": "Alarms",
                "incident_id": "ID",
                "instance": "Sensor",
            },
            sort_by="Since",
            width=24,
        )
        .override_by_name("Since", [setting("unit", "dateTimeAsIso")])
        .override_by_name(
            "Severity",
            [
                setting("mappings", [model.ValueMap(options=colors)]),
                setting("custom.cellOptions", {"type": "color-background"}),
            ],
        )
    )


def top_hosts(role):
    return listing(
        f"Top {role}s",
        f"The {role}s with the most alarms in the incidents of the last hour.",
        [f"topk(10, sum by (address, name) (idsd_top_{role}_alarms{CHOSEN}))"],
        {"address": "Address", "name": "Name", "Value": "Alarms"},
        sort_by="Alarms",
        width=12,
    )


def attack_panels():
    yield tile(
        "Open incidents", "Attacks that have not ended.", f"sum(idsd_open_incidents{CHOSEN})"
    )
    yield tile(
        "Critical or high",
        "Open incidents to look at first.",
        f'sum(idsd_open_incidents{CHOSEN[:-1]}, severity=~"critical|high"}})',
    )
    yield tile(
        "Under attack since",
        "The start of the oldest incident in the table below.",
        f"1000 * min(idsd_incident_start_time_seconds{CHOSEN})",
        unit="dateTimeFromNow",
        colors=("red", "red"),
    )
    yield tile(
        "Latest incident",
        "When an incident last opened, since the sensor started.",
        f"1000 * max(idsd_last_incident_time_seconds{CHOSEN} > 0)",
        unit="dateTimeFromNow",
        colors=("text", "text"),
    )
    yield tile(
        "Sensors down",
        "Sensors that Prometheus cannot reach. Their incidents are missing from this page.",
        f"sum(1 - up{CHOSEN})",
    )
    yield tile(
        "Health problems",
        "Interfaces down, warnings about the feed, failing outputs and refused reloads.",
        f"sum((1 - idsd_interface_up{CHOSEN}) or idsd_feed_warning{CHOSEN}"
        f" or (1 - idsd_output_up{CHOSEN}) or (1 - idsd_last_reload_successful{CHOSEN}))",
        colors=("green", "orange"),
    )
    yield open_incidents()
    yield top_hosts("attacker")
    yield top_hosts("target")
    yield (
        graph(
            "Open incidents by class",
            "When each attack began and ended.",
            {"{{class}}": f"sum by (class) (idsd_open_incidents{CHOSEN})"},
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
        "Alarms a second that the model's filter, a mark or a rule held back.",
        {"{{by}}": f"sum by (by) ({rate('idsd_alarms_suppressed_total')})"},
        "short",
    )


def health_panels():
    frames, dropped = rate("idsd_frames_total"), rate("idsd_frames_dropped_total")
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
            "1 while an interface is down, the feed is impaired, an output fails or a reload stands"
            " refused.",
            {
                "{{interface}} down": f"max by (interface) (1 - idsd_interface_up{CHOSEN})",
                "feed {{kind}}": f"max by (kind) (idsd_feed_warning{CHOSEN})",
                "{{output}} failing": f"max by (output) (1 - idsd_output_up{CHOSEN})",
                "reload refused": f"max(1 - idsd_last_reload_successful{CHOSEN})",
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
        {"{{queue}}": f"max by (queue) (idsd_queue_depth{CHOSEN} / idsd_queue_capacity{CHOSEN})"},
        "percentunit",
    ).max(1)
    yield graph(
        "Table fill",
        "Each table on the sensor where it is fullest.",
        {
            "{{table}}": "max by (table)"
            f" (idsd_table_entries{CHOSEN} / idsd_table_capacity_entries{CHOSEN})"
        },
        "percentunit",
    ).max(1)
    yield graph(
        "Evictions",
        "Entries a second that a full table gave up early.",
        {"{{table}}": f"sum by (table) ({rate('idsd_table_evictions_total')})"},
        "short",
    )
    yield graph(
        "Alert delivery",
        "Alerts a second that each output delivered or gave up.",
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
    rows = {"Am I under attack?": attack_panels(), "Is the sensor healthy?": health_panels()}
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title))
        for each in panels:
            board.with_panel(each)
    built = board.build()
    for number, each in enumerate(built.panels, start=1):
        each.id_val = number
    return built


if __name__ == "__main__":
    print(json.dumps(build(), cls=JSONEncoder, indent=2, sort_keys=True))
