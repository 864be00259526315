import gc
import weakref

import pytest

from tests.nodes import Run
from tests.packets import block, port_scan


@pytest.mark.parametrize("is_live", [False, True])
def test_a_closed_node_frees_its_tables_without_the_garbage_collector(tmp_path, is_live):
    """They take hundreds of megabytes, in too few objects to start a collection."""
    gc.disable()
    run = Run(tmp_path, is_live=is_live).feed([block(port_scan())])
    run.stop()
    node = run.node
    parts = [*map(weakref.ref, (node.source, node.sinks, node.handler.timelines.judge.features))]
    del run, node
    assert [part() for part in parts] == [None] * 3
