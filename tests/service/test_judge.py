import gc
import weakref
from pathlib import Path

from idsd.capture.files import FileSource
from idsd.triage.settings import TriageSettings
from tests.packets import block, port_scan
from tests.sites import pipeline

EXAMPLES = Path(__file__).parents[2] / "examples"
SERVER, OTHER = "10.20.0.11", "10.20.0.12"


def test_the_latest_hosts_have_names_and_none_takes_one_that_the_operator_gave():
    judged = pipeline()
    list(judged.run(FileSource([str(path) for path in EXAMPLES.glob("office*")])))

    def names(given):
        judged.triage.reload(settings=TriageSettings(host_names=given))
        return {address: name for address, name, _ in judged.judge.latest_hosts(100)}

    assert names({})[SERVER] == "files"
    assert [names({OTHER: "files"})[each] for each in (SERVER, OTHER)] == ["", "files"]


def test_a_dropped_judge_frees_its_tables_without_the_garbage_collector():
    gc.disable()
    judged = pipeline()
    list(judged.run([block(port_scan())]))
    features = weakref.ref(judged.judge.features)
    del judged
    assert features() is None
