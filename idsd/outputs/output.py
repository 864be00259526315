"""What an output declares. To add one, subclass `AlertOutput` and list it in settings.py."""

from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple

from msgspec import Struct

from idsd.outputs.addresses import OFF
from idsd.outputs.delivery import Sink

Level = Literal["ok", "warning", "problem"]
CheckResult = tuple[Level, str]


class Output(Struct, frozen=True, kw_only=True):
    """An output and its settings: each field is a key under `outputs:` in the settings file.

    The first field is the destination, or `off`. The option `--NAME` sets it.
    """

    name: ClassVar[str]  # in the option, the metrics, the log and `idsd check`
    option: ClassVar["Option"]
    reloadable: ClassVar[bool] = False  # whether SIGHUP applies a change of its settings
    destination_is_path: ClassVar[bool] = False

    @classmethod
    def destination_key(cls) -> str:
        return cls.__struct_fields__[0]

    @property
    def destination(self) -> str:
        return str(getattr(self, self.destination_key()))

    @property
    def is_on(self) -> bool:
        return self.destination != OFF

    @staticmethod
    def validate(destination: str, /) -> object:
        """Raises ValueError for a destination that is malformed."""

    def check(self) -> CheckResult:
        """Tries the destination for `idsd check`, and neither creates a file nor sends an alert."""
        raise NotImplementedError


class AlertOutput(Output, frozen=True, kw_only=True):
    """An output that is sent alerts, through a queue and a thread of its own."""

    def open(self, interfaces: Sequence[str]) -> Sink:
        """Runs before the daemon gives up root. `interfaces` names those that it watches."""
        raise NotImplementedError


class Option(NamedTuple):
    metavar: str
    help: str
