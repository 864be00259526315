import os
import threading

import pytest

from idsd.service.handlers.thread import JudgeThread


@pytest.fixture(params=[1, 2])
def cores(request, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(request.param))
    return request.param


def test_batches_are_judged_in_order_and_on_another_thread_if_there_is_a_core(cores):
    emitted = []
    judging = JudgeThread(lambda batch: [(batch, threading.current_thread())], emitted.extend)
    for batch in range(5):
        judging.add(batch)
    judging.settle()
    judging.close()
    assert [batch for batch, _ in emitted] == [0, 1, 2, 3, 4]
    assert {thread is threading.current_thread() for _, thread in emitted} == {cores == 1}


def test_a_fault_in_detection_reaches_the_caller(cores):
    judging = JudgeThread(lambda batch: 1 / batch, print)
    with pytest.raises(ZeroDivisionError):
        judging.add(0)
        judging.settle()
