"""The folded row: how the bus and the detectors are doing. It is empty without a fleet."""

from panels import graph, peak, rate


def fleet_panels():
    received, late, lost = (
        f"max by (sensor) ({rate(f'idsd_sensor_{which}observations_total')})"
        for which in ("", "late_", "lost_")
    )
    yield graph(
        "Observations",
        "Observations a second that reach the detectors from each sensor.",
        {"{{sensor}}": received},
        "short",
    )
    yield graph(
        "Lag",
        "How far each detector is behind, and the error of a sensor's clock.",
        {
            "{{instance}}": peak("idsd_fleet_lag_seconds"),
            "{{sensor}} clock": f"max by (sensor) (abs({peak('idsd_sensor_clock_error_seconds')}))",
        },
        "s",
    )
    yield graph(
        "Late and lost",
        "Observations a second that came late or never.",
        {
            "{{sensor}} late": late,
            "{{sensor}} lost": lost,
            "{{instance}} spool full": rate("idsd_spool_lost_observations_total"),
        },
        "short",
    )
