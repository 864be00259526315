"""Puts together the three kinds of node.

| Command | Source | Handler |
|---|---|---|
| `run`, `replay` | `TrafficSource` | `LocalHandler` |
| `run --bus`, `replay --bus` | `TrafficSource` | `Forwarder` |
| `detect` | `BusSource` | `LocalHandler` |

The fleet's modules are imported only where they are used, since nats-py is optional. So are the
state folder's, since start-up time counts.
"""

import logging
import secrets
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from idsd.capture.blocks import Block
from idsd.common.home import own_networks
from idsd.common.saved import Resumable
from idsd.config import Settings, state_folder
from idsd.detect.model import Model
from idsd.service.handlers.handler import Handler
from idsd.service.handlers.local import LocalHandler
from idsd.service.node import Node
from idsd.service.sinks import Sinks
from idsd.service.sources.source import Input, Source
from idsd.service.sources.traffic import TrafficSource
from idsd.triage.alerts import Alert

if TYPE_CHECKING:
    from idsd.fleet.bus import Bus
    from idsd.fleet.receiver import Received
    from idsd.fleet.shards import Shard
    from idsd.service.sources.bus import BusSource
    from idsd.service.state.saver import Saver

log = logging.getLogger(__name__)

Show = Callable[[list[Alert]], None]


def sensor_node(
    model: Model,
    settings: Settings,
    *,
    is_live: bool,
    show: Show = lambda alerts: None,
    input_parts: Mapping[str, Resumable] | None = None,
) -> Node[Block]:
    """`input_parts` are the state of whatever makes the blocks, such as its place in a log."""
    bus = _open_bus(settings, is_live) if settings.fleet.is_on else None
    keeps_incidents = state_folder(settings) and not bus
    source = TrafficSource(settings, settings.store.evidence if keeps_incidents else "off")
    sinks = Sinks(settings, is_live=is_live, show=show, packets=source.packets)
    saver = _saver(settings, sinks, is_live)
    options: dict[str, Any] = {
        "is_live": is_live,
        "own_networks": own_networks() if is_live else (),
    }
    handler: Handler
    if bus:
        from idsd.service.handlers.forwarder import Forwarder

        if settings.indicators:
            log.warning("a sensor on a bus uses no indicators; give them to `idsd detect`")
        handler = Forwarder(bus, settings, source, is_saved=bool(saver), **options)
    else:
        seed = _seed(saver, is_live)
        handler = LocalHandler(model, settings, source, sinks, seed=seed, **options)
    return _resumed(source, handler, sinks, saver, settings, is_live, input_parts or {})


def detector_node(
    model: Model,
    settings: Settings,
    shard: "Shard",
    *,
    is_live: bool,
    show: Show = lambda alerts: None,
) -> tuple["Node[Received]", "BusSource"]:
    from idsd.service.sources.bus import BusSource

    bus = _open_bus(settings, is_live)
    settings = replace(settings, interfaces=())
    sinks = Sinks(settings, is_live=is_live, show=show)
    saver = _saver(settings, sinks, is_live)
    source = BusSource(bus, settings, shard, state_folder(settings), is_live=is_live)
    handler = LocalHandler(
        model,
        settings,
        source,
        sinks,
        is_live=is_live,
        seed=_seed(saver, is_live),
        own_networks=own_networks() if is_live else (),
        has_thread=False,  # the judge notes an alarm's sensors in the source's tables
    )
    return _resumed(source, handler, sinks, saver, settings, is_live, {}), source


def _open_bus(settings: Settings, is_live: bool) -> "Bus":
    from idsd.fleet.bus import Bus

    bus = Bus(settings.fleet)
    if not is_live:  # a daemon waits for its bus
        bus.check()
    return bus


def _saver(settings: Settings, sinks: Sinks, is_live: bool) -> "Saver | None":
    if not (sinks.store and (folder := state_folder(settings))):
        return None
    from idsd.service.state.saver import Saver

    return Saver(folder, sinks.store, is_live=is_live)


def _seed(saver: "Saver | None", is_live: bool) -> int:
    """Seeds the tables' hashes. It is fixed only in a replay that saves nothing, to repeat."""
    return saver.seed if saver else secrets.randbits(63) * is_live


def _resumed(
    source: Source[Input],
    handler: Handler,
    sinks: Sinks,
    saver: "Saver | None",
    settings: Settings,
    is_live: bool,
    input_parts: Mapping[str, Resumable],
) -> Node[Input]:
    if saver:
        saver.resume({**input_parts, **source.parts(), **handler.parts()})
    handler.stats()  # builds the judge while its files can still be read
    return Node(source, handler, sinks, saver, settings.sensor_name, is_live=is_live)
