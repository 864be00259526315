"""Paper B: four kernels and three clusterings, each class against the rest."""

import time
from itertools import product
from statistics import fmean

import numpy as np
from sklearn.model_selection import KFold, cross_val_score

from idsd.detect.verdicts import CLASSES, DOS, NORMAL, PROBE, R2L, U2R
from idsd.training.estimators import AttributeEncoder, CobwebClassifier, GridCSVM, SweptCobweb
from idsd.training.estimators.common import Array, row_keys
from idsd.training.estimators.csvm import KERNELS
from idsd.training.evaluation.draws import draw, in_proportion, split
from idsd.training.evaluation.structure import CLUSTER_COUNTS, CLUSTERERS
from idsd.training.papers.setting import OURS, THEIRS, Setting, shares
from idsd.training.report.plots import clusters_plot
from idsd.training.report.sections import Figures, Row, Section
from idsd.training.report.terminal import track

TRAINING_ROWS, TEST_ROWS = 5092, 6890
MIN_CLASS_ROWS = 24  # in proportion, the draw would hold a single U2R row
TASKS = np.array([NORMAL, PROBE, DOS, U2R, R2L])
COLUMNS = (*(CLASSES[kind] for kind in TASKS), "mean")
PUBLISHED = {
    "linear": shares(99.55, 99.81, 99.81, 99.80, 99.64, 99.72),
    "poly": shares(99.83, 99.81, 97.18, 99.80, 99.71, 99.27),
    "rbf": shares(99.87, 99.90, 99.88, 99.83, 99.75, 99.85),
    "sigmoid": shares(99.58, 99.88, 99.83, 99.83, 99.65, 99.75),
    "farthest-first": shares(84.92, 98.77, 82.64, 95.04, 99.27, 92.13),
    "k-means": shares(99.46, 98.19, 99.91, 99.97, 97.46, 99.00),
    "cobweb": shares(83.73, 97.79, 83.12, 93.58, 97.92, 91.23),
}


def run(setting: Setting) -> Section:
    trial = Trial(setting)
    tables = [trial.try_kernels(), trial.try_clusterings(), *trial.try_cobweb()]
    trial.answers["a constant answer"] = np.broadcast_to(
        trial.wanted.mean(axis=0) > 0.5, trial.wanted.shape
    )
    copies = np.isin(row_keys(trial.test), row_keys(trial.points)).mean()
    summary = (
        f"{len(trial.points):,} training and {len(trial.test):,} test rows of the 10% file, scaled "
        f"to 0-1. As the file repeats itself, {copies:.0%} of the test rows have a copy among the "
        "training rows. Every setting is chosen on the training rows."
    )
    return Section(
        "Paper B: SVM kernels and clustering",
        summary,
        [trial.accuracies(), trial.recalls(), *tables],
        [clusters_plot(trial.by_cluster_count, "mean accuracy of the five tasks")],
    )


class Trial:
    """The draw, and each method's yes or no for every test row and task."""

    def __init__(self, setting: Setting) -> None:
        self.seed, self.jobs = setting.seed, setting.jobs
        rows = setting.scaled(TRAINING_ROWS + TEST_ROWS)
        counts = in_proportion(setting.training, rows, MIN_CLASS_ROWS)
        test_share = TEST_ROWS / (TRAINING_ROWS + TEST_ROWS)
        training, test = split(draw(setting.training, counts, self.seed), test_share, self.seed)
        encoder = AttributeEncoder(symbols="coded", log=False).fit(training.attributes)
        self.points, self.classes = encoder.transform(training.attributes), training.truth
        self.test, self.wanted = encoder.transform(test.attributes), _by_task(test.truth)
        self.answers: dict[str, Array] = {}
        self.by_cluster_count: dict[str, dict[int, float]] = {name: {} for name in CLUSTERERS}

    def try_kernels(self) -> Figures:
        rows: list[Row] = []
        for kernel, (at, kind) in track([*product(KERNELS, enumerate(TASKS))], "Paper B: C-SVM"):
            machine = GridCSVM(kernel, n_jobs=self.jobs, random_state=self.seed)
            machine.fit(self.points, self.classes == kind)
            answers = self.answers.setdefault(kernel, np.zeros_like(self.wanted))
            answers[:, at] = machine.predict(self.test)
            rows.append(
                {
                    "kernel": kernel,
                    "task": CLASSES[kind],
                    "C": machine.C_,
                    "gamma": None if kernel == "linear" else machine.gamma_,
                    "support_vectors": len(machine.vectors_),
                }
            )
        return Figures("b_grid", "The grid's choices", rows)

    def try_clusterings(self) -> Figures:
        rows: list[Row] = []
        best = dict.fromkeys(CLUSTERERS, -1.0)
        folds = KFold(3, shuffle=True, random_state=self.seed)
        for name, count in track([*product(CLUSTERERS, CLUSTER_COUNTS)], "Paper B: clusters"):
            model = CLUSTERERS[name](count, random_state=self.seed)
            validated = float(cross_val_score(model, self.points, self.classes, cv=folds).mean())
            row: Row = {"method": name, "clusters": count, "validation_accuracy": validated}
            for column, kd_tree in (("plain_milliseconds", False), ("kd_tree_milliseconds", True)):
                start = time.perf_counter()
                model.set_params(kd_tree=kd_tree).fit(self.points, self.classes)
                answers = _by_task(model.predict(self.test))
                row[column] = 1000 * (time.perf_counter() - start)
            if validated > best[name]:
                best[name], self.answers[name] = validated, answers
            self.by_cluster_count[name][count] = float(np.mean(answers == self.wanted))
            rows.append(row | {"test_mean": self.by_cluster_count[name][count]})
        note = "The count with the best validation accuracy serves. Times are to train and test."
        return Figures("b_clusters", "Cluster counts", rows, note)

    def try_cobweb(self) -> list[Figures]:
        swept = SweptCobweb(n_jobs=self.jobs, random_state=self.seed)
        models = {"cobweb": CobwebClassifier(random_state=self.seed), "cobweb, swept": swept}
        rows: list[Row] = []
        for name, model in track(models.items(), "Paper B: COBWEB"):
            start = time.perf_counter()
            model.fit(self.points, self.classes)
            seconds = time.perf_counter() - start
            self.answers[name] = _by_task(model.predict(self.test))
            settings = {"acuity": model.acuity_, "cutoff": model.cutoff_}
            rows.append(
                {"method": name, **settings, "clusters": model.n_clusters_, "seconds": seconds}
            )
        sweeps: list[Row] = [
            {
                "acuity": acuity,
                "cutoff": cutoff,
                "clusters": size,
                "validation_accuracy": 1 - errors,
            }
            for errors, acuity, cutoff, size in swept.acuity_sweep_ + swept.cutoff_sweep_
        ]
        return [
            Figures("b_cobweb", "COBWEB's training", rows, "The paper's took 217 to 357 s."),
            Figures("b_sweeps", "COBWEB's sweeps: acuity, then cutoff", sweeps),
        ]

    def accuracies(self) -> Figures:
        rows: list[Row] = []
        for method, answers in self.answers.items():
            if method in PUBLISHED:
                published = dict(zip(COLUMNS, PUBLISHED[method], strict=True))
                rows.append({"method": method, "source": THEIRS, **published})
            rows.append(_row(method, (answers == self.wanted).mean(axis=0)))
        return Figures("b_accuracy", "Accuracy of each class against the rest", rows)

    def recalls(self) -> Figures:
        sizes = self.wanted.sum(axis=0)
        rows = [
            _row(method, (answers & self.wanted).sum(axis=0) / sizes)
            for method, answers in self.answers.items()
        ]
        counts = ", ".join(f"{size:,} {name}" for name, size in zip(COLUMNS, sizes, strict=False))
        return Figures("b_recall", "Recall of each class", rows, f"Test rows: {counts}.")


def _by_task(classes: Array) -> Array:
    answers: Array = np.equal.outer(classes, TASKS)
    return answers


def _row(method: str, by_task: Array) -> Row:
    values = dict(zip(COLUMNS, [*by_task.tolist(), fmean(by_task)], strict=True))
    return {"method": method, "source": OURS, **values}
