"""Keeps the history's folder: adds files, merges the small ones, and deletes the old ones."""

import logging
from collections import defaultdict
from pathlib import Path

import numpy as np
from arro3.core import RecordBatch, Table

from idsd.history import files, parquet
from idsd.history.files import DAMAGED_SUFFIX, OPEN_FILE, HistoryFile
from idsd.history.index import Index
from idsd.history.retention import MEGABYTE, excess
from idsd.history.settings import HistorySettings

log = logging.getLogger(__name__)

INDEXED_ROWS = 10_000
MERGED_AT = 20  # the current day's small files are merged once they are this many
LARGE_BYTES = MEGABYTE  # such a file is not merged again
LARGE_SHARE = 1 / 50  # nor is one with this share of the size limit, since files are deleted whole


class Archive:
    """For one thread. Its methods raise OSError, and can be called again afterwards."""

    def __init__(self, folder: Path, settings: HistorySettings) -> None:
        self.folder, self._settings = folder, settings
        self._earlier: list[HistoryFile] | None = None  # what other runs had written
        self._number = 0
        self.size = self.damaged = 0

    def add(self, batch: RecordBatch) -> None:
        self._open()
        for part in parquet.by_day(batch):
            if (fresh := self._without_repeats(part)).num_rows:
                self._number += 1
                self._save([fresh], (self._number, self._number), parquet.times_of(fresh))

    def set_open(self, batch: RecordBatch | None) -> None:
        self._open()
        if batch is None:
            (self.folder / OPEN_FILE).unlink(missing_ok=True)
        else:
            files.save(self.folder, self.folder / OPEN_FILE, parquet.encode([batch]))

    def prune(self) -> None:
        listed = files.list_files(self.folder)
        replaced = files.replaced(listed)
        deleted = replaced | {*excess([it for it in listed if it not in replaced], self._settings)}
        for file in deleted:
            files.delete(file)
        self.size = sum(file.size for file in listed if file not in deleted)

    def merge(self) -> None:
        """A day's small files, once they are many or the day is over."""
        large = min(LARGE_BYTES, self._settings.max_megabytes * MEGABYTE * LARGE_SHARE)
        listed = [file for file in files.list_files(self.folder) if not file.is_damaged]
        replaced = files.replaced(listed)
        runs: dict[int, list[list[HistoryFile]]] = defaultdict(lambda: [[]])
        for file in (each for each in listed if each not in replaced):
            run = runs[file.day][-1]
            if file.size < large:
                run.append(file)
            if file.size >= large or sum(each.size for each in run) >= 2 * large:
                runs[file.day].append([])
        today = max(listed, key=lambda file: file.last_number).day if listed else 0
        for day, (*complete, growing) in runs.items():
            is_due = len(growing) >= MERGED_AT or day < today - 1
            for run in [*complete, growing] if is_due else complete:
                if len(run) > 1:
                    self._merge(run)

    def _merge(self, run: list[HistoryFile]) -> None:
        read = {file: self._read(file.path) for file in run}
        if whole := [file for file in run if read[file]]:
            numbers = whole[0].first_number, whole[-1].last_number
            times = min(file.start for file in whole), max(file.last for file in whole)
            merged = self._save([it for file in whole for it in read[file]], numbers, times)
            for file in whole:
                if file.path != merged.path:
                    files.delete(file)

    def _save(
        self, batches: list[RecordBatch], numbers: tuple[int, int], times: tuple[float, float]
    ) -> HistoryFile:
        file = files.save_rows(self.folder, parquet.encode(batches), numbers, *times)
        if (rows := sum(batch.num_rows for batch in batches)) >= INDEXED_ROWS:
            index = Index(rows)
            for batch in batches:
                for column in ("src_ip", "dest_ip", "dest_name"):
                    index.add(*parquet.text_arrays(batch, column), column == "dest_name")
            files.save(self.folder, Path(file.index_path), index.to_bytes())
        return file

    def _read(self, path: str) -> list[RecordBatch]:
        try:
            return parquet.decode(path)
        except ValueError as error:
            log.warning("%s is damaged, and is set aside: %s", path, error)
            Path(path).replace(Path(path).with_suffix(DAMAGED_SUFFIX))
            self.damaged += 1
            return []

    def _open(self) -> None:
        """Connections that were open when the last run stopped get their rows now."""
        if self._earlier is not None:
            return
        self._earlier = files.list_files(self.folder)
        self._number = max((file.last_number for file in self._earlier), default=0)
        left_open = self.folder / OPEN_FILE
        try:
            if left_open.exists() and (batches := self._read(str(left_open))):
                for batch in Table.from_batches(batches).combine_chunks().to_batches():
                    self.add(batch)
                left_open.unlink()
                self._earlier = files.list_files(self.folder)
        except OSError:
            self._earlier = None
            raise

    def _without_repeats(self, batch: RecordBatch) -> RecordBatch:
        """Traffic is judged twice when a file is replayed again, or a detector resumes."""
        times = parquet.times_of(batch)
        if not any(file.overlaps(*times) for file in self._earlier or ()):
            return batch
        from idsd.history.queries import open_folder  # DuckDB is slow to import

        with open_folder(self.folder) as history:
            unseen = history.unseen(parquet.with_positions(batch), *times)
        return parquet.take(batch, np.array(unseen, np.intp))
