"""The list of outputs, and the `outputs:` section of the settings, which is made from it."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from idsd.outputs.eve import EveOutput
from idsd.outputs.output import Output
from idsd.outputs.prometheus import MetricsOutput
from idsd.outputs.syslog import SyslogOutput
from idsd.outputs.webhook import WebhookOutput

OUTPUTS: tuple[type[Output], ...] = (
    SyslogOutput,
    MetricsOutput,
    EveOutput,
    WebhookOutput,
)

_AllOutputKeys: Any = msgspec.defstruct(
    "_AllOutputKeys",
    [(it.name, it.type, it.default) for each in OUTPUTS for it in msgspec.structs.fields(each)],
    frozen=True,
    kw_only=True,
)


class OutputSettings(_AllOutputKeys, frozen=True, kw_only=True, forbid_unknown_fields=True):  # type: ignore[misc, call-arg]
    """Where `run` sends alerts and metrics."""

    queue_alerts: Annotated[
        int, Meta(description="Alerts that can wait for each output.", ge=1, le=100_000)
    ] = 5000

    def __post_init__(self) -> None:
        for output in self.each():
            try:
                if output.is_on:
                    output.validate(output.destination)
            except ValueError as error:
                raise ValueError(f"{output.destination_key()}: {error}") from error

    def each(self) -> list[Output]:
        """Every output with its settings, whether it is on or off."""
        return [msgspec.convert(self, output, from_attributes=True) for output in OUTPUTS]
