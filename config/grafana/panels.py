"""The kinds of panel, and the parts of queries, that both rows use."""

import string

from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders import dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
CHOSEN = '{job="idsd", instance=~"$sensor"}'
CLASSES = {
    "probe": ("scans", "yellow"),
    "dos": ("floods", "orange"),
    "r2l": ("break-in attempts", "red"),
    "u2r": ("root access", "purple"),
    "anomaly": ("anomalies", "blue"),
}
# The sensors that judge no traffic. While there is one, "no incidents" is not known.
BLIND = f"up{CHOSEN} == 0 or idsd_stalled{CHOSEN} == 1"


def chosen(matcher):
    return f"{CHOSEN[:-1]}, {matcher}}}"


def peak(gauge, over="max"):
    """A plain query would miss whatever fell between two points of a long time range."""
    return f"{over}_over_time({gauge}{CHOSEN}[$__rate_interval])"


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
        .text(options.VizTextDisplayOptions().value_size(24))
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
        .axis_soft_max(1)
        .fill_opacity(10)
        .show_points(common.VisibilityMode.NEVER)
        # The tables are too many for a legend, so only the tooltip names them.
        .legend(options.VizLegendOptions().show_legend("{{table}}" not in lines))
        .tooltip(
            options.VizTooltipOptions()
            .mode(common.TooltipDisplayMode.MULTI)
            .sort(common.SortOrder.DESCENDING)
        )
    )
    if "{{class}}" in lines:
        builder.stacking(options.StackingConfig().mode(common.StackingMode.NORMAL)).fill_opacity(
            60
        ).line_width(0)
        for name, (legend, color) in CLASSES.items():
            fixed = {"mode": "fixed", "fixedColor": color}
            builder.override_by_name(
                name, [setting("color", fixed), setting("displayName", legend)]
            )
    queries = [
        prometheus.Dataquery().expr(expression).legend_format(legend).range()
        for legend, expression in lines.items()
    ]
    return panel(builder, title, description, queries, width=width, height=8)
