"""Tables of connections: KDD 1999, NSL-KDD, ARFF, CSV and JSON lines, plain or gzip."""

from idsd.training.tables.labels import class_of
from idsd.training.tables.reading import read_tables, stream_tables
from idsd.training.tables.table import Table

__all__ = ["Table", "class_of", "read_tables", "stream_tables"]
