"""From a labelled table to a model."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from idsd import __version__
from idsd.common.errors import IdsdError
from idsd.detect.centres import NearestScorer
from idsd.detect.filter import AlarmFilter
from idsd.detect.member import Member
from idsd.detect.model import Model
from idsd.detect.parts import Floats
from idsd.detect.verdicts import CLASSES, NORMAL
from idsd.features.attributes import ATTRIBUTES, KDD_ATTRIBUTES
from idsd.training.estimators import NormalClusters
from idsd.training.estimators.clusters import farthest_first
from idsd.training.estimators.common import Array
from idsd.training.filter import alarm_encoding, train_filter
from idsd.training.members import make_member, to_model
from idsd.training.methods import DEFAULT_METHOD, METHODS
from idsd.training.tables import Table

NORMAL_SHARE = 0.6  # of the rows drawn for training
NOVELTY = 0.002  # the share of normal rows that lies outside the normal clusters
NORMAL_CLUSTERS = 128
ROWS_PER_CLUSTER = 30  # with fewer, the radius would fit the training rows alone
MIN_RADIUS = 0.25
ATTACK_CENTRES = 64  # for each class
RARE_ROWS = 200  # an attack type with fewer weighs more
MAX_CLUSTERED_ROWS = 20_000
MAX_ALARMS = 8000  # that the filter is trained on


def train_model(
    table: Table,
    method: str = DEFAULT_METHOD,
    *,
    seed: int = 0,
    novelty: float = NOVELTY,
    on_step: Callable[[str], None] = lambda _: None,
) -> Model:
    """`on_step` is told each of `steps(method)` as it begins."""
    chosen, upcoming = METHODS[method], iter(steps(method))
    on_step(next(upcoming))
    _check_classes(table)
    table = table.distinct()
    drawn = draw_by_type(table, chosen.max_rows, seed)
    normal = table[table.truth == NORMAL]

    on_step(next(upcoming))
    pipeline = chosen.pipeline().set_params(encoder__kdd_conventions=_is_kdd(table))
    if "random_state" in pipeline[-1].get_params():
        pipeline[-1].set_params(random_state=seed)
    weights = {"estimator__sample_weight": _rarity(drawn)} if chosen.guarded else {}
    pipeline.fit(drawn.attributes, drawn.truth, **weights)
    model = to_model(pipeline, normal.attributes, method)

    if chosen.guarded:
        on_step(next(upcoming))
        guard = _novelty_member(normal, drawn[drawn.truth != NORMAL], novelty, seed)
        model = replace(model, members=(*model.members, guard))
        on_step(next(upcoming))
        model = replace(model, filter=_filter_for(model, table, seed))
    about: dict[str, str | int | float] = {
        "method": method,
        "seed": seed,
        "distinct_rows": len(table),
        "drawn_rows": len(drawn),
        "idsd": __version__,
    }
    return replace(model, about=about)


def steps(method: str) -> list[str]:
    guards = ["Clustering normal traffic", "Training the filter"] if METHODS[method].guarded else []
    return ["Drawing rows", f"Training {method}", *guards]


def draw_by_type(table: Table, most: int, seed: int) -> Table:
    """At most `most` rows. Rare attack types keep all theirs; common ones share what is left."""
    if len(table) <= most:
        return table
    random = np.random.default_rng(seed)
    is_normal = table.truth == NORMAL
    normal = random.permutation(np.flatnonzero(is_normal))
    attacks = random.permutation(np.flatnonzero(~is_normal))
    normal = normal[: max(int(most * NORMAL_SHARE), most - len(attacks))]
    # Every type's first row comes before any type's second.
    types = np.unique(table.types[attacks], return_inverse=True)[1]
    by_type = np.argsort(types, kind="stable")
    turn = np.arange(len(types)) - np.searchsorted(types[by_type], types[by_type])
    attacks = attacks[by_type[np.argsort(turn, kind="stable")]][: most - len(normal)]
    return table[np.sort(np.concatenate([normal, attacks]))]


def _check_classes(table: Table) -> None:
    if (table.truth != NORMAL).all():
        raise IdsdError("the table has no row labelled normal: add some normal traffic")
    if (table.truth == NORMAL).all():
        raise IdsdError("the table has only normal rows: add attacks, or use `idsd learn`")


def _is_kdd(table: Table) -> bool:
    return bool(table.attributes.shape[1] == len(KDD_ATTRIBUTES))


def _rarity(table: Table) -> Array:
    _, types, counts = np.unique(table.types, return_inverse=True, return_counts=True)
    return np.take(np.maximum(np.sqrt(min(RARE_ROWS, counts.max()) / counts), 1), types)


def _novelty_member(normal: Table, attacks: Table, novelty: float, seed: int) -> Member:
    names = [attribute.name for attribute in ATTRIBUTES[: normal.attributes.shape[1]]]
    encoding = alarm_encoding(names, kdd_conventions=_is_kdd(normal))
    points = encoding.encode(draw_by_type(normal, MAX_CLUSTERED_ROWS, seed).attributes)
    count = min(NORMAL_CLUSTERS, len(points) // ROWS_PER_CLUSTER + 1)
    clusters = NormalClusters(
        count, contamination=novelty, min_radius=MIN_RADIUS, random_state=seed
    ).fit(points)
    known = attack_centres(encoding.encode(attacks.attributes), attacks.truth, seed)
    scorer = replace(clusters.to_scorer(), classes=known.classes, attacks=known)
    return make_member("clusters", encoding, scorer, normal.attributes)


def attack_centres(points: Floats, classes: Array, seed: int) -> NearestScorer:
    """Farthest-first, unlike k-means, gives a rare attack type a centre of its own."""
    random = np.random.RandomState(seed)
    centres = {}
    for kind in np.unique(classes):
        own = points[classes == kind]
        centres[CLASSES[kind]] = own[farthest_first(own.astype(np.float64), ATTACK_CENTRES, random)]
    labels = tuple(name for name, own in centres.items() for _ in own)
    return NearestScorer(tuple(centres), np.vstack([*centres.values()]), labels, cosine=False)


def _filter_for(model: Model, table: Table, seed: int) -> AlarmFilter | None:
    alarms = draw_by_type(table[model.judge(table.attributes).classes != NORMAL], MAX_ALARMS, seed)
    is_false = alarms.truth == NORMAL
    if not is_false.any():
        return None
    classes = model.judge(alarms.attributes).classes
    encoding = model.members[-1].encoding
    return train_filter(alarms.attributes, classes, is_false, encoding=encoding, random_state=seed)
