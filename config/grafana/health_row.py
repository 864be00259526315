"""The folded row: how the sensors are doing."""

from grafana_foundation_sdk.models import common
from panels import CHOSEN, graph, listing, peak, rate, setting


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
        height=8,
    ).override_by_name("Started", [setting("unit", "dateTimeFromNow")])
