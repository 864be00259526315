from msgspec.structs import replace

from idsd.detect.verdicts import DOS, NORMAL, PROBE
from idsd.training.evaluation.scoring import judge
from idsd.training.filter import train_filter
from idsd.training.recipe import train_model
from tests.labelled import labelled_table


def test_an_alarm_that_the_filter_drops_counts_as_normal():
    table = labelled_table()
    model = train_model(table, "kmeans")
    alarms = table[table.classes != NORMAL]
    drops_probes = train_filter(alarms.attributes, alarms.classes, alarms.classes == PROBE)
    assert judge(model, table.attributes).classes[:3].tolist() == [NORMAL, PROBE, DOS]
    filtered = judge(replace(model, filter=drops_probes), table.attributes)
    assert filtered.classes[:3].tolist() == [NORMAL, NORMAL, DOS]
