"""Adds a site's normal traffic to a model's clusters and to its filter."""

import numpy as np
from msgspec.structs import replace

from idsd.common.errors import IdsdError
from idsd.detect.centres import NoveltyScorer
from idsd.detect.filter import AlarmFilter, encode_alarms
from idsd.detect.member import Member
from idsd.detect.model import Model
from idsd.detect.parts import Floats, floats
from idsd.detect.verdicts import NORMAL
from idsd.training.estimators import FalseAlarmFilter, NormalClusters
from idsd.training.filter import alarm_encoding
from idsd.training.members import make_member
from idsd.training.site.survey import Findings

SITE_MEMBER = "site"
LEAST_ROWS = 200
CLUSTERS = 256
# What a connection is like. Rates and window counts follow the time of day, so they stay out.
ENCODING = alarm_encoding(
    (
        "protocol_type",
        "service",
        "src_bytes",
        "dst_bytes",
        "duration",
        "packet_rate",
        "payload_size",
    )
)
# Another service lies 1.4 away, and so does 270 times the bytes.
LEAST_RADIUS = 1.0
LATER_SHARE = 0.3  # the end of the traffic stands in for tomorrow's
LATER_QUANTILE = 0.995


def adapt(model: Model, findings: Findings, name: str) -> Model:
    normal = findings.normal.attributes
    if len(normal) < LEAST_ROWS:
        raise IdsdError(
            f"only {len(normal)} records of normal traffic, and learning needs {LEAST_ROWS}; "
            "give it more, best a whole working day"
        )
    earlier = [member for member in model.members if member.name == SITE_MEMBER]
    others = [widened(member, normal) for member in model.members if member.name != SITE_MEMBER]
    members = (*others, widened(earlier[0], normal) if earlier else site_member(normal))
    about = {**model.about, "learned_from": model.digest, "site_rows": len(normal)}
    return Model(name, members, site_filter(model, findings), about)


def cover(points: Floats) -> NormalClusters:
    """Farthest-first, since k-means would leave the nightly backup without a cluster."""
    return NormalClusters(CLUSTERS, algorithm="farthest_first", contamination=0).fit(points)


def site_member(normal: Floats) -> Member:
    points = ENCODING.encode(normal)
    split = round(len(points) * (1 - LATER_SHARE))
    later = -cover(points[:split]).score_samples(points[split:])
    clusters = cover(points)
    # A service that only the later part used says nothing about how far a known one strays.
    strays = np.quantile(np.append(later[later < np.sqrt(2)], 0), LATER_QUANTILE)
    scorer = clusters.to_scorer()
    radii = np.maximum(scorer.radii, max(strays, LEAST_RADIUS))
    return make_member(SITE_MEMBER, ENCODING, replace(scorer, radii=floats(radii)), normal)


def widened(member: Member, normal: Floats) -> Member:
    """Gives a cluster member centres wherever the site's traffic lies outside those that it has."""
    scorer = member.scorer
    if not isinstance(scorer, NoveltyScorer):
        return member
    outside = normal[member.scores(normal).max(axis=1) > 0]
    if not len(outside):
        return member
    centres = floats(cover(member.encoding.encode(outside)).cluster_centers_)
    radii = np.append(scorer.radii, np.full(len(centres), scorer.radii.min()))
    scorer = replace(scorer, centres=np.vstack([scorer.centres, centres]), radii=floats(radii))
    return replace(member, scorer=scorer)


def site_filter(model: Model, findings: Findings) -> AlarmFilter | None:
    """Retrains the filter on what it knew, the site's stray alarms and the attacks left out."""
    known, is_stray = model.filter, findings.verdicts != NORMAL
    if not is_stray.any():
        return known
    encoding = known.encoding if known else alarm_encoding(model.attributes)
    strays = findings.normal.attributes[is_stray], findings.verdicts[is_stray]
    false = [encode_alarms(encoding, *strays)]
    true = [encode_alarms(encoding, findings.attack.attributes, findings.attack_verdicts)]
    settings = {}
    if known:
        false.append(known.sieve.known_false)
        true.append(known.sieve.centres[known.sieve.false_share < 0.5])
        settings["min_similarity"] = known.sieve.min_similarity
    points = np.vstack(false + true)
    is_false = np.arange(len(points)) < sum(map(len, false))
    fitted = FalseAlarmFilter(**settings).fit(points, is_false)  # type: ignore[arg-type]
    return AlarmFilter(encoding, fitted.sieve_, fitted.candidate_)
