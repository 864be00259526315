"""What a module of this package declares: kinds of attack, and the family that groups them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Literal

from msgspec import Struct, field

from idsd.attacks.judges import DetectorSpec, Rule
from idsd.attacks.summary import Counts, Sample, Summary, Totals, plain_counts

AttackClass = Literal["probe", "dos", "r2l", "u2r", "anomaly"]


class Technique(Struct, frozen=True):
    """An entry of MITRE ATT&CK (Enterprise)."""

    id: str
    name: str
    tactic_id: str
    tactic: str


class MarkScope(Struct, frozen=True, kw_only=True):
    """How a kind differs from the usual scope of a false mark.

    Usually a mark silences the same kind, sources, targets, ports and subject, at a similar size.
    """

    recurs: bool = True  # otherwise a mark dismisses one incident, and silences no later one
    any_target: bool = False  # its targets change from one time to the next
    any_breadth: bool = False  # its ports and the number of its targets change too
    also_covers: tuple[str, ...] = ()  # kinds that it may begin as
    # The fields of Counts that measure its size. A beacon has none: it is harmless or not.
    amounts: tuple[str, ...] = ("connections", "packets", "failed_logins", "bytes")
    # Attributes that characterise its program. A mark's filter learns to recognise it by them.
    traits: tuple[str, ...] = ()


class Kind(Struct, frozen=True, kw_only=True, eq=False):
    """One kind of attack: what raises its alarms, and what its alerts say."""

    name: str
    meaning: str  # this and the advice make its row in docs/reference/kinds.md
    advice: str
    signature: str
    signature_id: int  # in Suricata's range for local rules; a released one keeps its meaning
    category: str  # one of Suricata's stock categories
    technique: Technique | None
    # An incident's technique, where that differs from the kind's usual one.
    choose_technique: Callable[[Summary], Technique | None] = lambda summary: None
    sentence: Callable[[Summary], str]
    severity: Callable[[Summary], int]
    # For how many seconds the attack had gone on at an alarm's latest packet, if that is known.
    age: Callable[[Sample], float] = lambda alarm: 0

    # What raises its alarms. If it has neither, an incident gets this kind only from its family's
    # `choose_kind`.
    detectors: tuple[DetectorSpec, ...] = ()
    rule: Rule | None = None
    # Attributes that explain an alarm, with their normal values, where no model or rule gives them.
    reasons: Callable[[Sample], Mapping[str, float]] | None = None

    # Kinds or families whose alarms this attack also raises between the same hosts, each with the
    # most connections that such a side effect can have, as a multiple of this attack's own.
    absorbs: Mapping[str, float] = field(default_factory=dict)
    is_decisive: bool = False  # one alarm opens an incident, since its judge has already counted
    # Replaces the family's pause, if it is longer and the latest alarms are of this kind.
    pause_seconds: float = 0
    is_vague: bool = False  # any other incident between the same hosts at the time absorbs it
    mark: MarkScope = MarkScope()


class Grouping(Struct, frozen=True, kw_only=True):
    """Which alarms belong to one incident, and when it opens and ends."""

    # One incident for each of these. A "pair" is a source and a target, and the source owns it.
    # A "case" is one or more home hosts, as triage/grouping/cases.py gathers them.
    owner: Literal["source", "target", "pair", "case"]
    split_by: str = ""  # a field of the observation; each of its values has its own incident

    # An incident opens when its alarms reach one of these amounts. An amount of 0 is unused.
    alarms: int = 0
    connections: int = 0
    probes: int = 0  # distinct pairs of host and port
    packets: int = 0
    failed_logins: int = 0
    # It also opens at a single alarm in which one of these attributes is not 0.
    decisive_attributes: tuple[str, ...] = ()
    within_seconds: float  # alarms count for at least this long, and at most twice as long
    pause_seconds: float  # the incident ends after so long without an alarm

    # When this many incidents would be open at once, they become one aggregate. That is one for all
    # targets if the owner is the target, and otherwise one for all sources at a target. 0 means
    # never.
    aggregate_at: int = 0
    # An alarm with fewer `ports_tried` is of a sweep. It joins the aggregate of its subnet and port
    # instead, if it has this many `hosts_tried`.
    aggregate_min_ports: int = 0

    # A source or port that joins an open incident is announced once it has sent this many packets.
    # One of `newcomer_signs` must also have reached its value, so that an ordinary client of a
    # flooded server is not announced.
    newcomer_packets: int = 0
    newcomer_signs: Mapping[str, float] = field(default_factory=dict)

    # Its sources are remembered for days, and their accepted logins at the same targets join the
    # incident or open one. One family has this.
    follows_logins: bool = False
    # Whether a later record of a connection that is too old to look up counts as a new connection.
    recounts_old_connections: bool = True


class Grace(Struct, frozen=True):
    """Delays an incident that may turn out harmless, for `seconds` after its last alarm."""

    seconds: float
    counted_as: Literal["polls", "strays"]  # where the summary counts its alarms if it is dropped
    applies: Callable[[Totals, Sequence[Sample]], bool] = lambda totals, samples: True
    # Asked when the time is up. If so, the incident is dropped.
    was_harmless: Callable[[Totals, Sequence[Sample]], bool] = lambda totals, samples: True
    recheck_seconds: float = 1.0  # how often to ask whether it still applies


class Noise(Struct, frozen=True):
    """For attacks that the Internet tries all day. See triage/filtering/background.py."""

    kind: Kind  # of the incident that counts them
    place: Callable[[Sample], Hashable]  # what an alarm aims at


class Family(Struct, frozen=True, kw_only=True, eq=False):
    """Kinds whose alarms share an incident, as a sweep does with the port scan that follows it."""

    name: str
    attack_class: AttackClass
    grouping: Grouping
    kinds: tuple[Kind, ...]
    grace: Grace | None = None
    noise: Noise | None = None
    # The kind for alarms of this class that come from a model member which no kind declares, as in
    # a user's own model. Exactly one family of each class sets it.
    generic_kind: Kind | None = None
    # An incident's kind. Without this it is the kind that raised the most alarms.
    choose_kind: Callable[[Summary], Kind] | None = None
    # An incident's sentence and severity, given its kind and the severity that the kind gives.
    tell: Callable[[Summary, Kind], str] = lambda summary, kind: kind.sentence(summary)
    rate: Callable[[Summary, int], int] = lambda summary, severity: severity
    # Whether an open incident has changed enough for an alert, by its totals now and at the last.
    has_widened: Callable[[Totals, Totals], bool] = lambda now, then: False
    # The counts to show, from the totals, the latest alarm and the connections of side effects.
    count: Callable[[Totals, Sample, int], Counts] = plain_counts
    # Gives attributes the values that the sentence states, so that the reasons agree with it.
    restate: Callable[[Summary], Mapping[str, float]] = lambda summary: {}
    subject: Callable[[Sample], str] = lambda sample: ""  # the value of `split_by`, as safe text
