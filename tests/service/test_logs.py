import logging
import os
import sys

from idsd.service.logs import QUEUED_LINES, log_to_stderr, logging_without_blocking


def test_lines_that_an_unread_log_drops_are_counted(monkeypatch):
    reading, writing = os.pipe()
    log = logging.getLogger("idsd")
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(log, name, getattr(log, name))
    with os.fdopen(reading) as pipe, os.fdopen(writing, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        with logging_without_blocking() as writer:
            for number in range(QUEUED_LINES + 7):
                log.info("%d", number)
            writer.start()
            assert [int(pipe.readline()) for _ in range(QUEUED_LINES)] == [*range(QUEUED_LINES)]
            log.info("later")
            assert pipe.readline().startswith("warning: 7 lines were dropped")
            assert pipe.readline() == "later\n"


def test_an_unexpected_error_is_logged_with_its_cause_and_place(monkeypatch, capsys):
    log = logging.getLogger("idsd")
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(log, name, getattr(log, name))
    log_to_stderr()
    try:
        {}["key"]
    except KeyError:
        log.exception("a page failed")
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"error: a page failed (KeyError('key') at {__file__}:")
