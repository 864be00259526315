"""`flows` and `features` in one: blocks go in, batches of records come out."""

from collections.abc import Iterable, Iterator

from idsd.capture.blocks import Block
from idsd.common.errors import IdsdError
from idsd.common.table import TableUse
from idsd.features.printing.finals import FinalRecords
from idsd.features.records import Records
from idsd.features.stage import Features
from idsd.flows.evidence import Evidence
from idsd.flows.limits import Limits
from idsd.flows.observation import ObservationArray
from idsd.flows.stage import Flows

DEFAULT_LIMITS = Limits()


class Extractor:
    """With `final_only` a connection gives one record, at its end; else one for each snapshot."""

    def __init__(
        self,
        limits: Limits = DEFAULT_LIMITS,
        *,
        final_only: bool = False,
        kdd_only: bool = False,
        evidence: Evidence = "off",
        seed: int = 0,
        workers: int = 1,
    ) -> None:
        self.flows = Flows(limits, every_end=final_only, evidence=evidence, workers=workers)
        self.features = Features(limits, seed, kdd_only=kdd_only)
        width = len(self.features.attributes)
        self._finals = FinalRecords(limits.max_flows, width) if final_only else None

    def feed(self, block: Block) -> Iterator[Records]:
        """Yields the batches that are due. `take` gives the rest."""
        return map(self._records, self.flows.feed(block))

    def take(self) -> Records:
        return self._records(self.flows.take())

    def finish(self) -> Iterator[Records]:
        return map(self._records, self.flows.finish())

    def read(self, blocks: Iterable[Block]) -> Iterator[Records]:
        """All records of a finite source. One that breaks off gives what it has, then raises."""
        try:
            for block in blocks:
                yield from self.feed(block)
        except IdsdError:
            yield from self.finish()
            raise
        yield from self.finish()

    def tables(self) -> dict[str, TableUse]:
        return self.flows.tables() | self.features.tables()

    def _records(self, observations: ObservationArray) -> Records:
        records = self.features.add(observations)
        return self._finals.select(records) if self._finals else records
