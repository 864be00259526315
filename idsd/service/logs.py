"""The program's own messages, one line each on standard error."""

import logging

from idsd.common.text import printable


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        return level + printable(record.getMessage())


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine())
    logger = logging.getLogger("idsd")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
