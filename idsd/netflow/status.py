"""What each exporter has sent, and what its fields cannot reveal."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from idsd.common.addresses import to_address
from idsd.common.table import TableUse
from idsd.netflow.decoder import Decoder
from idsd.netflow.pairing import Pairer

LEAST_TCP_FLOWS = 10  # with over three packets, before an exporter's TCP flags are assessed
LEAST_FULLY_FLAGGED = 0.05  # of those flows, if it reports the flags of all packets

LIMITATIONS = {
    "no_flows": "has sent no record that describes traffic; export addresses with bytes or packets",
    "no_tcp_flags": "has no TCP flags, so failed connections are inferred from sizes",
    "first_tcp_flags": "has the TCP flags of a flow's first packet only; the rest are inferred",
    "no_times": "has no usable flow times, so rates and rhythms follow the export times",
    "no_packets": "has no packet counts, so packet floods are hidden",
    "sampled": "samples its packets, which hides scans, guessing and beacons",
    "one_sided": "often shows one direction only, which hides UDP and ping scans; export both",
}


class ExporterStatus(NamedTuple):
    address: str
    records: int  # data records, without option records
    flows: int  # those of them that describe traffic
    sequence_gaps: int  # times that datagrams were missing
    missing_templates: int  # sets that were skipped for want of a usable template
    malformed: int  # sets that were cut off
    sampling_rate: int  # 0 if it samples and has not said at which rate
    clock_offset: float  # the seconds added to its times
    limitations: tuple[str, ...]  # keys of LIMITATIONS

    def warnings(self) -> dict[str, str]:
        """By kind, sentences that follow the exporter's name."""
        found = {name: LIMITATIONS[name] for name in self.limitations}
        if gaps := self.sequence_gaps:
            found["sequence_gaps"] = f"has {gaps:,} sequence gaps, so datagrams were lost"
        if sets := self.missing_templates:
            found["missing_templates"] = (
                f"sent {sets:,} sets without a template, which were skipped; "
                "have it repeat its templates every minute"
            )
        if self.malformed:
            found["malformed"] = f"sent {self.malformed:,} malformed sets"
        if not self.sampling_rate:
            found["no_rate"] = "has not stated its sampling rate; set exports.sampling_rates"
        if offset := self.clock_offset:
            found["clock"] = (
                f"has a clock that is off by {-offset:+,.0f} s; its times are corrected"
            )
        return found


def exporter_warnings(statuses: Iterable[ExporterStatus]) -> dict[str, str]:
    return {
        f"{kind} {status.address}": f"exporter {status.address} {sentence}"
        for status in statuses
        for kind, sentence in status.warnings().items()
    }


def exporter_statuses(decoder: Decoder, pairer: Pairer) -> list[ExporterStatus]:
    return [
        ExporterStatus(
            address=str(
                to_address(
                    (counts["address"]["high"] << 64 | counts["address"]["low"]).to_bytes(16)
                )
            ),
            limitations=tuple(_limitations(counts, pairer.is_one_sided(slot))),
            **{name: counts[name] for name in ExporterStatus._fields[1:-1]},
        )
        for slot, counts in enumerate(decoder.counts())
    ]


def _limitations(counts: dict[str, Any], is_one_sided: bool) -> Iterable[str]:
    tcp = counts["long_tcp"]
    holds = {
        "no_flows": counts["records"] and not counts["flows"],
        "no_tcp_flags": tcp >= LEAST_TCP_FLOWS and not counts["flagged_tcp"],
        "first_tcp_flags": counts["flagged_tcp"] >= LEAST_TCP_FLOWS
        and counts["fully_flagged_tcp"] <= LEAST_FULLY_FLAGGED * tcp,
        "no_times": 2 * counts["untimed"] > counts["flows"],
        "no_packets": 2 * counts["uncounted"] > counts["flows"],
        "sampled": counts["flows"] and counts["sampling_rate"] != 1,
        "one_sided": is_one_sided,
    }
    return (name for name in LIMITATIONS if holds[name])


def table_uses(decoder: Decoder, pairer: Pairer) -> dict[str, TableUse]:
    return {
        "exporters": decoder.exporters.use(),
        "templates": decoder.templates.table.use(),
        "exported_connections": pairer.table.use(),
    }
